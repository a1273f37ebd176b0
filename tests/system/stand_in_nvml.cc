// Stands in for NVIDIA's libnvidia-ml: two A40s and a V100, whose device numbers are not in the order of the bus.
// With STAND_IN_MIG set, the last A40 is cut into two instances.
#include <cstdio>
#include <cstdlib>
#include <iterator>

namespace {

struct Card {
  const char* name;
  const char* uuid;
  unsigned minor;
};

constexpr Card kCards[] = {
    {"NVIDIA A40", "GPU-aaaa", 1}, {"Tesla V100-PCIE-32GB", "GPU-bbbb", 2}, {"NVIDIA A40", "GPU-cccc", 0}};
constexpr Card kInstances[] = {{"NVIDIA A40 MIG 1g.10gb", "MIG-dddd", 0}, {"NVIDIA A40 MIG 3g.20gb", "MIG-eeee", 0}};
constexpr int kNotFound = 6;
constexpr int kUninitialised = 1;
constexpr int kInvalidArgument = 2;
constexpr int kTooSmall = 7;

int started = 0;

int Copy(const char* text, char* buffer, unsigned size) {
  return static_cast<unsigned>(std::snprintf(buffer, size, "%s", text)) < size ? 0 : kTooSmall;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  ++started;
  return 0;
}

int nvmlShutdown() {
  --started;
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = std::size(kCards);
  return started > 0 ? 0 : kUninitialised;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) {
  if (index >= std::size(kCards)) return kInvalidArgument;
  *card = &kCards[index];
  return started > 0 ? 0 : kUninitialised;
}

int nvmlDeviceGetName(const Card* card, char* name, unsigned size) { return Copy(card->name, name, size); }
int nvmlDeviceGetUUID(const Card* card, char* uuid, unsigned size) { return Copy(card->uuid, uuid, size); }

int nvmlDeviceGetMinorNumber(const Card* card, unsigned* minor) {
  *minor = card->minor;
  return 0;
}

int nvmlDeviceGetMigMode(const Card* card, unsigned* mode, unsigned* next_mode) {
  *mode = *next_mode = card->minor == 0 && std::getenv("STAND_IN_MIG") != nullptr ? 1 : 0;
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(const Card* /*card*/, unsigned* count) {
  *count = 7;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Card* /*card*/, unsigned index, const Card** instance) {
  if (index >= std::size(kInstances)) return kNotFound;
  *instance = &kInstances[index];
  return 0;
}

int nvmlDeviceGetGpuInstanceId(const Card* instance, unsigned* id) {
  *id = static_cast<unsigned>(instance - kInstances) + 1;
  return 0;
}

int nvmlDeviceGetComputeInstanceId(const Card* /*instance*/, unsigned* id) {
  *id = 0;
  return 0;
}

// The card with device number N is busy for 20 * (N + 1) percent of the time, and has N + 1 of its 40 GB in use.
int nvmlDeviceGetUtilizationRates(const Card* card, unsigned* percent) {
  percent[0] = 20 * (card->minor + 1);
  percent[1] = 1;
  return started > 0 ? 0 : kUninitialised;
}

int nvmlDeviceGetMemoryInfo(const Card* card, unsigned long long* bytes) {
  bytes[0] = 40ULL << 30;
  bytes[2] = (card->minor + 1ULL) << 30;
  bytes[1] = bytes[0] - bytes[2];
  return started > 0 ? 0 : kUninitialised;
}
}
// NOLINTEND(readability-identifier-naming)
