#include "model/reservation.h"
#include "support/site.h"

namespace sluice {
namespace {

using Change = pb::ChangeReservation;

constexpr const char* kReservableNodes =
    "NodeName=n[1-2] CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES\nLicenses=cad:4\n";
constexpr const char* kBerlin = "CET-1CEST,M3.5.0,M10.5.0/3";

Refusal::Code CodeOf(const OrRefusal<std::string>& outcome) {
  return outcome ? Refusal::OTHER : outcome.error().code();
}

TEST(Reservations, KeepOthersOffAndEndTheirOwnJobs) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=now+1hour Duration=60 Nodes=n1 Users=ben"));
  const JobId inside = site.Sbatch("--reservation=lab -t 600", kBen);
  const JobId stays_behind = site.Sbatch("--reservation=lab --exclusive -t 10", kBen);
  const JobId outsider = site.Sbatch("-w n1 -t 61");
  EXPECT_EQ(site.RefusalOf("--reservation=lab").code(), Refusal::RESERVATION_DENIED);
  EXPECT_EQ(site.RefusalOf("--reservation=lab -N2", kBen).code(), Refusal::NO_SUCH_NODES);
  EXPECT_EQ(site.Describe(inside), "PENDING (Reservation)");
  EXPECT_EQ(site.Planned(inside), 1h);
  EXPECT_EQ(site.Describe(outsider), "PENDING (ReqNodeNotAvail, May be reserved for other job)");
  EXPECT_EQ(site.Planned(outsider), 2h);
  EXPECT_EQ(site.Describe(site.Sbatch("-w n1 -t 59")), "RUNNING on n1");

  site.CrashAndRestartController();
  site.Advance(1h);
  EXPECT_EQ(site.Describe(inside), "RUNNING on n1");
  EXPECT_EQ(CodeOf(site.Reserve("ReservationName=lab", Change::DELETE)), Refusal::RESERVATION_IN_USE);
  site.Advance(1h);
  EXPECT_EQ(site.Describe(inside), "TIMEOUT");
  EXPECT_EQ(site.Describe(stays_behind), "PENDING (ReservationDeleted)");
  EXPECT_EQ(site.Describe(outsider), "RUNNING on n1");
  ASSERT_TRUE(site.Update("2", "ReservationName=", kBen));
  EXPECT_EQ(site.Describe(stays_behind), "RUNNING on n2");
}

TEST(Reservations, AChangeOfLengthMovesTheEndOfItsJobs) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=now Duration=60 Nodes=n1 Users=ada"));
  const JobId job = site.Sbatch("--reservation=lab");
  ASSERT_TRUE(site.Reserve("ReservationName=lab Duration+=60", Change::UPDATE));
  site.Advance(90min);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
  ASSERT_TRUE(site.Reserve("ReservationName=lab EndTime=now", Change::UPDATE));
  EXPECT_EQ(site.Describe(job), "TIMEOUT");
}

TEST(Reservations, OfCoresLeaveTheRestOfTheNodeToOthers) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=few StartTime=now Duration=600 Nodes=n1 CoreCnt=3 Users=ben"));
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=few -c2 -t 60", kBen)), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=few -c2 -t 60", kBen)), "PENDING (Resources)");
  EXPECT_EQ(site.Describe(site.Sbatch("-w n1 -c5 -t 60")), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("-w n1 -t 10")), "PENDING (Resources)");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=few -t 10", kBen)), "RUNNING on n1");
  EXPECT_EQ(site.RefusalOf("--reservation=few -c4", kBen).code(), Refusal::NO_SUCH_NODES);
  EXPECT_EQ(CodeOf(site.Reserve("StartTime=now+2hours Duration=60 Nodes=n1 CoreCnt=6 Users=ada")),
            Refusal::RESERVATION_OVERLAP);
  EXPECT_TRUE(site.Reserve("StartTime=now+2hours Duration=60 Nodes=n1 CoreCnt=5 Users=ada"));
}

TEST(Reservations, OfLicencesAreUsedOnAnyNode) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=cad StartTime=now Duration=600 Licenses=cad:3 Users=ben"));
  EXPECT_EQ(site.Describe(site.Sbatch("-L cad:2 -t 10")), "PENDING (Licenses)");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=cad -L cad:3 -t 60", kBen)), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=cad -L cad -t 60", kBen)), "PENDING (Licenses)");
  EXPECT_EQ(site.Describe(site.Sbatch("-L cad -t 10")), "RUNNING on n1");
}

TEST(Reservations, AreForGroupsAndForAccountsWithAllBeneath) {
  Site site(kReservableNodes);
  site.Load("Parent - root\nAccount - science\nParent - science\nAccount - physics\nParent - physics\nUser - ada");
  ASSERT_TRUE(site.Reserve("ReservationName=a StartTime=now Duration=60 Nodes=n1 Accounts=science"));
  ASSERT_TRUE(site.Reserve("ReservationName=g StartTime=now Duration=60 Nodes=n2 Groups=optics"));
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=a")), "RUNNING on n1");
  EXPECT_EQ(site.RefusalOf("--reservation=a", kBen).code(), Refusal::RESERVATION_DENIED);
  EXPECT_EQ(site.RefusalOf("--reservation=g", kBen).code(), Refusal::RESERVATION_DENIED);
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=g", {.uid = 7, .user = "cy", .groups = {"optics"}})),
            "RUNNING on n2");
}

TEST(Reservations, ChooseFreeNodesAndRefuseBusyOnesUnlessTold) {
  Site site(kReservableNodes);
  site.Sbatch("-t 120");
  ASSERT_TRUE(site.Reserve("ReservationName=one StartTime=now+1hour Duration=60 NodeCnt=1 Users=ben"));
  EXPECT_EQ(site.core().reservations()->Find("one")->record.nodes(), "n2");
  EXPECT_EQ(CodeOf(site.Reserve("StartTime=now+1hour Duration=60 NodeCnt=1 Users=ben")), Refusal::BUSY);
  EXPECT_TRUE(site.Reserve("StartTime=now+1hour Duration=60 NodeCnt=1 Users=ben Flags=IGNORE_JOBS"));
}

TEST(Reservations, MaintenanceOverridesOneThatItOverlaps) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=now Duration=600 Nodes=ALL Users=ada"));
  ASSERT_TRUE(site.Reserve("ReservationName=guest StartTime=now Duration=600 Nodes=n1 Users=ben Flags=OVERLAP"));
  ASSERT_TRUE(site.Reserve("StartTime=now+1hour Duration=60 Nodes=ALL Users=root Flags=MAINT"));
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=guest -t 30", kBen)), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=lab -t 30")), "RUNNING on n1");
  const JobId too_long = site.Sbatch("--reservation=lab -t 90");
  EXPECT_EQ(site.Describe(too_long), "PENDING (ReqNodeNotAvail, Reserved for maintenance)");
  site.Advance(2h);
  EXPECT_EQ(site.Describe(too_long), "RUNNING on n1");
}

TEST(Reservations, AFlexibleOneLetsItsJobsSpillOverAndOutlastIt) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=flex StartTime=now Duration=60 Nodes=n2 Users=ada Flags=FLEX"));
  const JobId first = site.Sbatch("--reservation=flex -c8 -t 600");
  EXPECT_EQ(site.Describe(site.Sbatch("--reservation=flex -c8 -t 600")), "RUNNING on n1");
  site.Advance(2h);
  EXPECT_EQ(site.Describe(first), "RUNNING on n2");
}

TEST(Reservations, AMagneticOneDrawsInTheJobsThatFitIt) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("ReservationName=near StartTime=now Duration=60 Nodes=n2 Users=ada Flags=MAGNETIC"));
  EXPECT_EQ(site.Row(site.Sbatch("-t 30")).job().allocation().reservation(), "near");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 90")), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 30", kBen)), "RUNNING on n1");
}

TEST(Reservations, AWeeklyLabKeepsItsHourAcrossBothClockChanges) {
  const Zone zone(kBerlin);
  Site site(kReservableNodes);
  ASSERT_TRUE(
      site.Reserve("ReservationName=lab StartTime=2027-03-15T09:00 Duration=120 Nodes=n1 Users=ada Flags=WEEKLY"));
  for (const std::string day : {"2027-03-22", "2027-03-29", "2027-10-25", "2027-11-01"}) {
    site.Advance(*ParseTime(day + "T07:00", site.now()) - site.now());
    const JobId job = site.Sbatch("--reservation=lab");
    site.CrashAndRestartController();
    site.Advance(5h);
    EXPECT_EQ(FormatTime(FromUnix(site.Row(job).job().allocation().start_time())), day + "T09:00:00");
    EXPECT_EQ(FormatTime(FromUnix(site.Row(job).job().outcome().end_time())), day + "T11:00:00");
  }
}

TEST(Reservations, RepeatOnTheirOwnDays) {
  const Zone zone(kBerlin);
  const auto turns = [](pb::Reservation::Flag flag, const char* first) {
    pb::Reservation record;
    record.set_flags(flag);
    record.set_start_time(ToUnix(*ParseTime(first, {})));
    record.set_seconds(1800);
    std::vector<std::string> starts;
    for (Time time; starts.size() < 4; time = TurnAfter(record, time)->until)
      starts.push_back(FormatTime(TurnAfter(record, time)->from, "%a %H:%M"));
    return starts;
  };
  using Record = pb::Reservation;
  EXPECT_THAT(turns(Record::DAILY, "2027-03-26T09:00"),
              ElementsAre("Fri 09:00", "Sat 09:00", "Sun 09:00", "Mon 09:00"));
  EXPECT_THAT(turns(Record::WEEKDAY, "2027-10-28T09:00"),
              ElementsAre("Thu 09:00", "Fri 09:00", "Mon 09:00", "Tue 09:00"));
  EXPECT_THAT(turns(Record::WEEKEND, "2027-03-27T09:00"),
              ElementsAre("Sat 09:00", "Sun 09:00", "Sat 09:00", "Sun 09:00"));
  EXPECT_THAT(turns(Record::HOURLY, "2027-03-28T00:10"),
              ElementsAre("Sun 00:10", "Sun 01:10", "Sun 03:10", "Sun 04:10"));
}

TEST(Reservations, AJobTooLongForTheGapsOfADailyOneHoldsNoOneUp) {
  Site site(kReservableNodes);
  ASSERT_TRUE(site.Reserve("StartTime=now+1hour Duration=60 Nodes=ALL Users=root Flags=DAILY"));
  const JobId endless = site.Sbatch("-N2 --exclusive -t 2-0");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 30")), "RUNNING on n1");
  EXPECT_THAT(site.Why(endless), HasSubstr("Waiting will not help"));
}

}  // namespace
}  // namespace sluice
