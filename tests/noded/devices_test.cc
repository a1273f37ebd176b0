#include "noded/devices.h"

#include "noded/hardware.h"
#include "stepd/cgroup.h"
#include "stepd/node_variables.h"
#include "support/helpers.h"

namespace sluice {
namespace {

const std::vector<Gpu> kCards = {{"nvidia_rtx_a1000", "GPU-small", "/dev/nvidia2"},
                                 {"nvidia_a100-sxm4-80gb", "GPU-one", "/dev/nvidia0"},
                                 {"nvidia_a100-sxm4-80gb", "GPU-two", "/dev/nvidia1"}};
const std::vector<std::string> kFiles = {"/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2"};

pb::NodeSettings Declaring(const std::string& type, std::uint32_t count) {
  pb::NodeSettings settings;
  settings.set_detect_gpus(true);
  pb::GresDevices& pool = *settings.add_devices();
  pool.set_name("gpu");
  pool.set_type(type);
  pool.set_count(count);
  return settings;
}

pb::AttemptSpec GrantingSecondA100() {
  pb::AttemptSpec spec;
  pb::Share share;
  share.add_gres()->set_name("gpu");
  share.mutable_gres(0)->add_indexes(1);
  Devices(Declaring("A100", 2), kCards, kFiles).Grant(share, spec);
  *spec.mutable_launch()->mutable_job()->mutable_allocation()->add_shares() = share;
  return spec;
}

TEST(Devices, EveryCardButTheJobsOwnIsDeniedEvenOneThatIsNotDeclared) {
  const pb::AttemptSpec spec = GrantingSecondA100();
  std::map<std::string, bool> granted;
  for (const pb::Device& device : spec.devices()) granted[device.file()] = device.granted();
  EXPECT_EQ(granted,
            (std::map<std::string, bool>{{"/dev/nvidia0", false}, {"/dev/nvidia1", true}, {"/dev/nvidia2", false}}));
}

TEST(Devices, CudaIsToldOfTheSameCardWithAndWithoutAFence) {
  for (const bool fenced : {true, false}) {
    Environment environment = {{"CUDA_VISIBLE_DEVICES", "7"}};
    SetScriptVariables({GrantingSecondA100(), fenced}, environment);
    EXPECT_EQ(environment["CUDA_VISIBLE_DEVICES"], fenced ? "0" : "GPU-two");
    EXPECT_EQ(environment["SLURM_JOB_GPUS"], "1");
  }
}

TEST(Devices, AShardOpensItsCardAndNoOther) {
  pb::AttemptSpec spec;
  pb::Share& share = *spec.mutable_launch()->mutable_job()->mutable_allocation()->add_shares();
  share.add_gres()->set_name("shard");
  share.mutable_gres(0)->set_count(3);
  share.mutable_gres(0)->set_on_gpu(1);
  Devices(Declaring("A100", 2), kCards, kFiles).Grant(share, spec);
  EXPECT_EQ(std::ranges::count_if(spec.devices(), &pb::Device::granted), 1);
  Environment environment;
  SetScriptVariables({spec, false}, environment);
  EXPECT_EQ(environment["CUDA_VISIBLE_DEVICES"], "GPU-two");
  EXPECT_EQ(environment["SLURM_SHARDS_ON_NODE"], "3");
}

TEST(Devices, AMigInstanceIsNamedByItsUuidEvenBehindAFence) {
  const std::vector<Gpu> instances = {{"nvidia_a100_11g.5gb", "MIG-other", "/dev/nvidia0,/dev/cap1"},
                                      {"nvidia_a100_1g.5gb", "MIG-one", "/dev/nvidia0,/dev/cap2"}};
  EXPECT_THAT(Devices(Declaring("a100", 1), instances, {}).shortfall(), HasSubstr("(0 < 1)"));
  pb::AttemptSpec spec;
  pb::Share& share = *spec.mutable_launch()->mutable_job()->mutable_allocation()->add_shares();
  share.add_gres()->set_name("gpu");
  share.mutable_gres(0)->add_indexes(0);
  Devices(Declaring("1g.5gb", 1), instances, {}).Grant(share, spec);
  Environment environment;
  SetScriptVariables({spec, true}, environment);
  EXPECT_EQ(environment["CUDA_VISIBLE_DEVICES"], "MIG-one");
}

TEST(Devices, AShortfallGivesTheFigures) {
  EXPECT_EQ(Devices(Declaring("", 3), kCards, kFiles).shortfall(), "");
  EXPECT_THAT(Devices(Declaring("a100", 4), kCards, kFiles).shortfall(), HasSubstr("(2 < 4) for type a100"));
}

TEST(Topology, MapsAJobsCoresToTheKernelsNumbers) {
  const Topology topology{.cores = {{.threads = {0, 2}}, {.threads = {1, 3}}}};
  const auto cpus = [&](std::uint32_t declared_cores, std::uint32_t threads, std::uint32_t core) {
    pb::NodeSettings settings;
    settings.set_cores(declared_cores);
    settings.set_threads_per_core(threads);
    pb::Share share;
    share.add_cores(core);
    share.set_usable_cpus(threads);
    pb::AttemptSpec spec;
    topology.Grant(share, settings, spec);
    return CpusOf(spec.cpus());
  };
  EXPECT_THAT(cpus(2, 2, 1), ElementsAre(1, 3));
  EXPECT_THAT(cpus(4, 1, 1), ElementsAre(2));
  EXPECT_THAT(cpus(8, 2, 6), ElementsAre(0, 2));
}

}  // namespace
}  // namespace sluice
