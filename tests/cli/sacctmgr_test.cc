#include "cli/sacctmgr/flat_file.h"
#include "cli/sacctmgr/settings.h"
#include "core/accounts/directory.h"
#include "support/helpers.h"

namespace sluice {
namespace {

Draft Founded(const pb::Directory& records = Directory::Founding().after()) {
  pb::DirectoryListing listing;
  listing.set_cluster("campus");
  *listing.mutable_directory() = records;
  return Draft(listing);
}

// What a dump would say after the file was loaded.
std::string Reloaded(const std::string& text) {
  Draft draft = Founded();
  if (const Status read = LoadFlatFile(text, false, draft); !read) return read.error().message;
  pb::Directory records;
  for (const auto& [key, record] : draft.accounts) *records.add_accounts() = record;
  for (const auto& [key, record] : draft.users) *records.add_users() = record;
  for (const auto& [key, record] : draft.associations) *records.add_associations() = record;
  for (std::uint32_t id = 0; const auto& [key, record] : draft.qos) (*records.add_qos() = record).set_id(++id);
  const std::string dump = FlatFileOf(Founded(records));
  return dump.substr(dump.find("QOS - "));
}

constexpr const char* kFile =
    R"(QOS - 'long':Description='a: b # c':Flags='DenyOnLimit,NoDecay':GraceTime=30:MaxJobsPerUser=2:MaxTRESPerUser=cpu=8,gres/gpu:a40=2:MaxWallDurationPerJob=10080:UsageFactor=0.500000
QOS - 'normal':Description='Normal QOS default'
Cluster - 'campus':Fairshare=1:QOS='normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'bio-lab':Description="ada's lab":Organization='campus':Fairshare=parent:GrpTRES=gres/gpu:2g.10gb=1,mem=2G:GrpWall=90:QOS='+long'
Parent - 'bio-lab'
User - 'ada':DefaultAccount='bio-lab':Coordinator='bio-lab':Fairshare=1:QOS=','
User - 'ada':Partition='gpu':DefaultAccount='bio-lab':Coordinator='bio-lab':Fairshare=7:Priority=3
)";

TEST(FlatFile, WhatIsLoadedIsDumpedAgain) { EXPECT_EQ(Reloaded(kFile), kFile); }

TEST(FlatFile, ItMayBeSavedAndTypedAsPeopleDo) {
  EXPECT_EQ(Reloaded(std::string(kByteOrderMark) + ReplaceAll(kFile, "\n", " \r\n\r\n")), kFile);
  EXPECT_EQ(Reloaded(ReplaceAll(ReplaceAll(kFile, "Parent - ", "  PARENT-"), "GrpWall=90", "grpwall=1:30:00")), kFile);
  EXPECT_EQ(Reloaded(ReplaceAll(kFile, "Priority=3", "Priority=3: # Why not.")), kFile);
}

TEST(FlatFile, AMistakeIsToldWithItsLine) {
  EXPECT_THAT(Reloaded("\nParent - 'nosuch'"), HasSubstr("line(2): You need to add this parent (nosuch)"));
  EXPECT_THAT(Reloaded("Cluster - 'other'"), HasSubstr("the file is of cluster other"));
  EXPECT_THAT(Reloaded("Parent - root\nUser - 'ada:MaxJobs=1"), HasSubstr("not closed"));
  EXPECT_THAT(Reloaded("Parent - root\nUser - ada:Colour=red"), HasSubstr("Unknown option: Colour=red"));
  EXPECT_THAT(Reloaded("Parent - \xE2\x80\x98root\xE2\x80\x99"), HasSubstr("curly"));
}

TEST(FlatFile, AnyJumbleIsLoadedOrRefusedWithALine) {
  Dice dice(1);
  for (int round = 0; round < 3000; ++round) {
    Draft draft = Founded();
    const std::string text =
        dice.Jumble({"\nParent - root\n", "\nUser - ", "\nQOS - ", "\nAccount - ", "a", "1", "'", "\"", ":", "=",
                     "+=", "-", "#", "/", ",", ":QOS", ":GrpTRES", ":MaxWall", ":Flags"},
                    12);
    const Status read = LoadFlatFile(text, false, draft);
    EXPECT_TRUE(read || read.error().message.starts_with(" Problem with line(")) << text;
  }
}

TEST(Settings, ASignMovesALimitOnAResourceAndIsRefusedElsewhere) {
  pb::Association association;
  const auto set = [&](const std::string& clause) {
    Clauses clauses(Names{clause});
    return Edits<pb::Association>(clauses).ApplyTo(association) && clauses.empty();
  };
  EXPECT_FALSE(set("GrpTRESMins+=billing=50"));
  EXPECT_THAT(association.limits(), testing::IsEmpty());
  EXPECT_TRUE(set("GrpTRESMins=billing=100") && set("GrpTRESMins+=billing=50") && set("GrpTRESMins-=billing=1") &&
              set("MaxJobs=4"));
  EXPECT_FALSE(set("MaxJobs-=1"));
  EXPECT_EQ(SettingsOf(association), (Settings{{"GrpTRESMins", "billing=149"}, {"MaxJobs", "4"}}));
  EXPECT_FALSE(set("GrpTRESMins-=billing=150"));
}

TEST(Settings, TheOlderNamesOfAQosLimitSetOneResource) {
  pb::Qos qos;
  Clauses clauses(Names{"MaxCPUsPerUser=8", "MaxNodesPerUser=2", "MinCPUs=4", "MaxCPUs=6"});
  ASSERT_TRUE(Edits<pb::Qos>(clauses).ApplyTo(qos) && clauses.empty());
  EXPECT_EQ(SettingsOf(qos),
            (Settings{{"MaxTRESPerJob", "cpu=6"}, {"MaxTRESPerUser", "cpu=8,node=2"}, {"MinTRESPerJob", "cpu=4"}}));
}

}  // namespace
}  // namespace sluice
