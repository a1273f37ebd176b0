#include "support/site.h"

namespace sluice {
namespace {

constexpr std::string_view kMain = "PartitionName=main Nodes=ALL Default=YES\n";

Site OneNode(const std::string& more = "") {
  return Site(std::string(kMain) + "NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:4\n" + more);
}

TEST(Backfill, FillsAGapInMemoryWithinANode) {
  Site site = OneNode();
  site.Sbatch("--mem=5000 -t 60");
  const JobId large = site.Sbatch("--mem=7000 -t 60");
  EXPECT_EQ(site.Describe(site.Sbatch("--mem=2000 -t 90")), "PENDING (Priority)");
  EXPECT_EQ(site.Describe(site.Sbatch("--mem=1000 -t 600")), "RUNNING on n1");  // It fits beside the large one.
  EXPECT_EQ(site.Describe(site.Sbatch("--mem=2000 -t 60")), "RUNNING on n1");   // It ends in time.
  EXPECT_EQ(site.Planned(large), 60min);
}

TEST(Backfill, FillsAGapInGpusWithinANode) {
  Site site = OneNode();
  site.Sbatch("--gpus=2 -t 60");
  const JobId large = site.Sbatch("--gpus=4 -t 60");
  EXPECT_EQ(site.Describe(site.Sbatch("--gpus=1 -t 61")), "PENDING (Priority)");
  EXPECT_EQ(site.Describe(site.Sbatch("-c4 -t 600")), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("--gpus=2 -t 30")), "RUNNING on n1");
  EXPECT_EQ(site.Planned(large), 60min);
}

TEST(Backfill, ProtectsTheSecondInLineUnlessItIsEasy) {
  for (const bool easy : {false, true}) {
    Site site = OneNode(easy ? "SchedulerParameters=backfill=easy" : "");
    site.Sbatch("-c6 -t 60");
    site.Sbatch("-c4 -t 60");
    const JobId second = site.Sbatch("-c8 -t 60");
    EXPECT_EQ(site.Planned(second), easy ? std::nullopt : std::optional<Seconds>(120min));
    EXPECT_EQ(site.Describe(site.Sbatch("-c2 -t 600")), easy ? "RUNNING on n1" : "PENDING (Priority)");
  }
}

TEST(Backfill, TheFirstInLineTakesWhicheverNodeComesFree) {
  for (const std::string time : {"-t 100", ""}) {
    Site site(std::string(kMain) + "NodeName=n[1-2] CPUs=1 RealMemory=1000");
    site.Sbatch(time.empty() ? "" : "-t 60");
    const JobId on_n2 = site.Sbatch(time.empty() ? "" : "-t 120");
    const JobId first = site.Sbatch(time);
    site.Sbatch(time);
    site.Advance(30min);
    site.Finish(on_n2);
    EXPECT_EQ(site.Describe(first), "RUNNING on n2");
  }
}

TEST(Backfill, AJobOfHigherPriorityTakesOverAPlannedStart) {
  Site site = OneNode();
  site.Sbatch("-c8 -t 60");
  const JobId modest = site.Sbatch("-c8 -t 60 --nice=10");
  const JobId later = site.Sbatch("-c8 -t 30");
  EXPECT_EQ(site.Planned(later), 60min);
  EXPECT_EQ(site.Planned(modest), 90min);
}

TEST(Backfill, CutsAJobToTheGapIfItAllowsThat) {
  Site site = OneNode();
  site.Sbatch("-c4 -t 45");
  site.Sbatch("-c8 -t 60");
  EXPECT_EQ(site.Row(site.Sbatch("-t 600 --time-min=20")).job().size().time_limit_minutes(), 45);
}

TEST(Backfill, ATestOfASubmissionCountsTheJobsAhead) {
  Site site = OneNode();
  site.Sbatch("-c8 -t 60");
  site.Sbatch("-c8 -t 30");
  const auto tested = site.Do([](Cluster& cluster, Time now) {
    pb::Submit submit = SubmissionFor("-t 10");
    submit.set_key("key");
    return cluster.TestSubmission(kAda, *NewJob::From(submit, kAda.uid), now);
  });
  EXPECT_EQ(FromUnix(tested->expected().start_time()), site.now() + 90min);
}

TEST(Licences, AreCountedAcrossNodesAndPlannedFor) {
  Site site = OneNode("Licenses=cad:3");
  const JobId first = site.Sbatch("-L cad:2 -t 60");
  const JobId all = site.Sbatch("-L cad:3 -t 60");
  EXPECT_EQ(site.Describe(all), "PENDING (Licenses)");
  EXPECT_EQ(site.Describe(site.Sbatch("-L cad -t 90")), "PENDING (Resources)");
  const JobId brief = site.Sbatch("-L cad -t 30");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 600")), "RUNNING on n1");
  EXPECT_THAT(site.RefusalOf("-L cad:4").hint(), HasSubstr("cad:3"));
  site.CrashAndRestartController();
  site.Finish(first);
  EXPECT_EQ(site.Describe(all), "PENDING (Licenses)");
  site.Finish(brief);
  EXPECT_EQ(site.Describe(all), "RUNNING on n1");
}

TEST(Prediction, MakesNoPromises) {
  Site site = OneNode("SchedulerParameters=backfill=predict");
  site.Sbatch("--exclusive -t 60");
  EXPECT_THAT(site.Why(site.Sbatch("--exclusive -t 60")), HasSubstr("That is not a promise"));
}

TEST(Prediction, LetsAJobThatIsUsuallyShortFillAGapAndStillHaveItsLimit) {
  Site site = OneNode("SchedulerParameters=backfill=predict");
  const JobId earlier = site.Sbatch("-t 600", kBen);
  site.Advance(5min);
  site.Finish(earlier);
  site.Sbatch("-c4 -t 60");
  site.Sbatch("-c8 -t 60");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 600")), "PENDING (Priority)");
  const JobId guessed = site.Sbatch("-t 600", kBen);
  site.Advance(599min);
  EXPECT_EQ(site.Describe(guessed), "RUNNING on n1");
  site.Advance(2min);
  EXPECT_EQ(site.Describe(guessed), "TIMEOUT");
}

TEST(Prediction, DoesNotGuessAJobIntoAReservation) {
  Site site = OneNode("SchedulerParameters=backfill=predict");
  site.Finish(site.Sbatch("-t 600"));
  ASSERT_TRUE(site.Reserve("StartTime=now+1hour Duration=60 Nodes=ALL Users=root Flags=MAINT"));
  EXPECT_EQ(site.Describe(site.Sbatch("-t 600")), "PENDING (ReqNodeNotAvail, Reserved for maintenance)");
}

// Ben's guess stays short, since each of his long jobs is followed by three that end at once.
TEST(Prediction, StarvesNoJobHoweverWrongItIs) {
  Site site = OneNode("SchedulerParameters=backfill=predict");
  const auto mislead = [&] {
    for (int run = 0; run < 3; ++run) {
      const JobId brief = site.Sbatch("-t 180", kBen);
      site.Describe(brief) == "RUNNING on n1"
          ? site.Finish(brief)
          : void(site.Order(pb::ControlJobs::CANCEL, std::to_string(brief.value()), kBen));
    }
    site.Sbatch("-t 180", kBen);
    site.Advance(61min);
  };
  mislead();
  const JobId wide = site.Sbatch("-c8 -t 6000");
  for (int hour = 0; hour < 20; ++hour) mislead();
  EXPECT_EQ(site.Describe(wide), "PENDING (Resources)");
  for (int hour = 0; hour < 8; ++hour) mislead();
  EXPECT_EQ(site.Describe(wide), "RUNNING on n1");
}

}  // namespace
}  // namespace sluice
