#include "stepd/device_fence.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <cstddef>
#include <cstring>

#include "model/text.h"
#include "os/fd.h"
#include "os/files.h"

namespace sluice {
namespace {

bpf_insn Instruction(std::uint8_t code, std::uint8_t target, std::uint8_t source, std::int16_t offset,
                     std::uint32_t value) {
  bpf_insn instruction{.code = code, .off = offset, .imm = static_cast<std::int32_t>(value)};
  instruction.dst_reg = target & 0xFU;
  instruction.src_reg = source & 0xFU;
  return instruction;
}

std::vector<bpf_insn> CompileFilter(std::span<const DeviceNumber> denied) {
  constexpr std::uint8_t kType = BPF_REG_2;
  constexpr std::uint8_t kMajor = BPF_REG_3;
  constexpr std::uint8_t kMinor = BPF_REG_4;
  std::vector<bpf_insn> program;
  const auto load = [&](std::uint8_t target, std::int16_t field) {
    program.push_back(Instruction(BPF_LDX | BPF_MEM | BPF_W, target, BPF_REG_1, field, 0));
  };
  const auto skip_unless = [&](std::uint8_t target, std::uint32_t value, std::int16_t instructions) {
    program.push_back(Instruction(BPF_JMP | BPF_JNE | BPF_K, target, 0, instructions, value));
  };
  const auto answer = [&](bool allowed) {
    program.push_back(Instruction(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, allowed ? 1 : 0));
    program.push_back(Instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0));
  };

  load(kType, offsetof(bpf_cgroup_dev_ctx, access_type));
  program.push_back(Instruction(BPF_ALU | BPF_AND | BPF_K, kType, 0, 0, 0xFFFF));  // The upper half is the access.
  load(kMajor, offsetof(bpf_cgroup_dev_ctx, major));
  load(kMinor, offsetof(bpf_cgroup_dev_ctx, minor));
  for (const DeviceNumber& device : denied) {
    skip_unless(kType, device.block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4);
    skip_unless(kMajor, device.major_number, 3);
    skip_unless(kMinor, device.minor_number, 2);
    answer(false);
  }
  answer(true);
  return program;
}

}  // namespace

std::vector<DeviceNumber> DeniedDevices(const pb::AttemptSpec& spec) {
  std::vector<DeviceNumber> denied;
  std::vector<DeviceNumber> granted;
  for (const pb::Device& device : spec.devices()) {
    for (const std::string& file : SplitList(device.file())) {
      struct stat status {};
      if (stat(file.c_str(), &status) != 0 || !(S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))) continue;
      (device.granted() ? granted : denied)
          .push_back({S_ISBLK(status.st_mode), major(status.st_rdev), minor(status.st_rdev)});
    }
  }
  std::erase_if(denied, [&](const DeviceNumber& number) { return Contains(granted, number); });
  return denied;
}

Status FenceWithList(const std::string& v1_folder, std::span<const DeviceNumber> denied) {
  for (const DeviceNumber& device : denied) {
    TRY(WriteToFile(v1_folder + "/devices.deny",
                    fmt::format("{} {}:{} rwm", device.block ? 'b' : 'c', device.major_number, device.minor_number)));
  }
  return Ok{};
}

Status FenceWithFilter(const std::string& v2_folder, std::span<const DeviceNumber> denied) {
  if (denied.empty()) return Ok{};
  const std::vector<bpf_insn> program = CompileFilter(denied);
  bpf_attr request;
  std::memset(&request, 0, sizeof request);  // The kernel wants every unused byte of the union to be zero.
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insns = reinterpret_cast<std::uintptr_t>(program.data());
  request.insn_cnt = static_cast<std::uint32_t>(program.size());
  request.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
  const Fd filter(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
  if (!filter) return SystemError("cannot load the device filter");

  const Fd cgroup(open(v2_folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!cgroup) return SystemError(v2_folder);
  std::memset(&request, 0, sizeof request);
  request.target_fd = static_cast<std::uint32_t>(cgroup.get());
  request.attach_bpf_fd = static_cast<std::uint32_t>(filter.get());
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) != 0)
    return SystemError("cannot attach the device filter");
  return Ok{};
}

}  // namespace sluice
