#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kMailSite = "NodeName=n[1-2] CPUs=4 RealMemory=8192\nPartitionName=main Nodes=ALL Default=YES\n";

// Since it was last called, without the word Slurm.
std::vector<std::string> Subjects(Site& site) {
  std::vector<std::string> subjects;
  for (const MailOrder& order : std::exchange(site.mails, {}))
    subjects.push_back(WriteLetter(order, {}, {}, "c", "").subject.substr(std::size("Slurm")));
  return subjects;
}

TEST(Mail, EachEventHasItsOwnAndOnlyWhatWasAskedForIsSent) {
  Site site(kMailSite);
  const JobId all = site.Sbatch("-J a --mail-type=ALL");
  const JobId failures = site.Sbatch("-J b --mail-type=FAIL");
  const JobId ends = site.Sbatch("-J c --mail-type=END");
  site.Sbatch("-J d --mail-type=INVALID_DEPEND -d afterok:1");
  site.Sbatch("-J e");
  site.Advance(61s);
  ASSERT_TRUE(site.Order(pb::ControlJobs::REQUEUE, "1"));
  site.Finish(all, 3);
  site.Finish(failures);
  site.Finish(ends, 2);
  EXPECT_THAT(
      Subjects(site),
      ElementsAre("Job_id=1 Name=a Began, Queued time 00:00:00", "Job_id=1 Name=a Requeued, Run time 00:01:01",
                  "Job_id=1 Name=a Began, Queued time 00:01:01",
                  "Job_id=1 Name=a Failed, Run time 00:00:00, FAILED, ExitCode 3", "Job_id=4 Name=d Invalid dependency",
                  "Job_id=3 Name=c Ended, Run time 00:01:01, FAILED, ExitCode 2"));
}

TEST(Mail, EachMarkOfTheTimeLimitIsToldOnceEvenAcrossARestart) {
  Site site(kMailSite);
  site.Sbatch("-J a -t100 --mail-type=TIME_LIMIT,TIME_LIMIT_50,TIME_LIMIT_80,TIME_LIMIT_90,FAIL");
  site.Advance(60min);
  site.CrashAndRestartController();
  site.Advance(60min);
  EXPECT_THAT(Subjects(site), ElementsAre("Job_id=1 Name=a Reached 50% of time limit, Run time 00:50:01",
                                          "Job_id=1 Name=a Reached 80% of time limit, Run time 01:20:01",
                                          "Job_id=1 Name=a Reached 90% of time limit, Run time 01:30:01",
                                          "Job_id=1 Name=a Reached time limit, Run time 01:40:01",
                                          "Job_id=1 Name=a Failed, Run time 01:40:01, TIMEOUT, ExitCode 0"));
}

TEST(Mail, AnArrayGetsOneOfEachUnlessItAsksForMore) {
  Site site(kMailSite);
  site.Sbatch("-J a -a 1-3%1 --mail-type=ALL");
  site.Finish(site.Find("1_1"), 1);
  site.CrashAndRestartController();
  site.Finish(site.Find("1_2"));
  site.Finish(site.Find("1_3"));
  EXPECT_THAT(Subjects(site),
              ElementsAre("Array Summary Job_id=1_* (1) Name=a Began", "Array Summary Job_id=1_* (1) Name=a Failed"));
  EXPECT_THAT(RecordsOf<pb::Empty>(site.disk().Load(), pb::Record::MAILED), IsEmpty());

  site.Sbatch("-J b -a 1-2 --mail-type=BEGIN,ARRAY_TASKS");
  EXPECT_THAT(Subjects(site), ElementsAre("Array Task Job_id=4_1 (5) Name=b Began, Queued time 00:00:00",
                                          "Array Task Job_id=4_2 (4) Name=b Began, Queued time 00:00:00"));
}

TEST(Mail, AnUpdateChangesWhatIsSent) {
  Site site(kMailSite);
  const JobId quiet = site.Sbatch("--mail-type=END");
  const JobId loud = site.Sbatch("");
  ASSERT_TRUE(site.Update("1", "MailType=NONE"));
  ASSERT_TRUE(site.Update("2", "MailType=END"));
  site.Finish(quiet);
  site.Finish(loud);
  EXPECT_THAT(Subjects(site), ElementsAre(HasSubstr("Job_id=2")));
}

TEST(Mail, WhatAUserWroteBeginsNoLineAndNamesNoOptionFileOrCommand) {
  Dice dice(1);
  const std::vector<std::string> pieces = {"\n", "\r", "Bcc: x", "~!id", "-",  "|", "/", " ",
                                           ",",  "a",  "@",      "b.c",  "%n", "$", "`"};
  for (int round = 0; round < 2000; ++round) {
    MailOrder order{MailType::kFail};
    order.job.set_user("ada");
    order.job.mutable_request()->set_name(dice.Jumble(pieces, 5));
    order.job.mutable_outcome()->set_explanation(dice.Jumble(pieces, 5));
    pb::JobDetails details;
    details.set_mail_user(dice.Jumble(pieces, 4));
    details.set_work_dir(dice.Jumble(pieces, 5));
    const Letter letter = WriteLetter(order, details, {}, "c", "uni.example");
    ASSERT_THAT(letter.to, testing::MatchesRegex("[a-z][a-z.@-]*(,[a-z][a-z.@-]*)*"));
    ASSERT_EQ(letter.subject.find_first_of("\r\n"), std::string::npos);
    for (const std::string_view line : Split(letter.body, '\n'))
      ASSERT_FALSE(line.starts_with('~') || line.starts_with("Bcc"));
  }
}

TEST(Mail, AJobIsWarnedOnceWhenAllOfItHasBeenIdleForLongEnough) {
  Site site(std::string(kMailSite) + "IdleWarningTime=30 IdleWarningBelow=mem=0");
  site.Sbatch("-N2 -c4");
  const auto report = [&](double on_first, double on_second) {
    for (const NodeId node : {NodeId{0}, NodeId{1}}) {
      pb::NodeMessage message;
      pb::Activity& activity = *message.add_activity();
      activity.mutable_id()->set_job(1);
      activity.set_seconds(600);
      activity.set_memory_bytes(1);
      activity.set_busy_cpus(node.value() == 0 ? on_first : on_second);
      site.Do([&](Cluster& cluster, Time now) { return cluster.NodeReported(node, message, now), 0; });
    }
  };
  for (const double busy : {0, 0, 4, 0, 0}) report(0, busy);
  EXPECT_THAT(site.mails, IsEmpty());
  report(0.5, 0.5);
  site.CrashAndRestartController();
  for (int round = 0; round < 9; ++round) report(0, 0);
  ASSERT_EQ(site.mails.size(), 1);
  EXPECT_EQ(site.mails[0].figures, "It is using 1.0 of its 8 CPUs, and has left most of that idle for 00:30:00.\n");
}

}  // namespace
}  // namespace sluice
