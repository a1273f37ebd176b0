// Each rank reads what the next has published, through a PMI-2 client library.
#include <slurm/pmi2.h>

#include <array>
#include <cstdio>
#include <string>

int main() {
  int spawned = 0;
  int size = 0;
  int rank = 0;
  int application = 0;
  int length = 0;
  std::array<char, PMI2_MAX_VALLEN> value{};
  if (PMI2_Init(&spawned, &size, &rank, &application) != PMI2_SUCCESS) return 1;
  PMI2_KVS_Put(std::to_string(rank).c_str(), ("from;" + std::to_string(rank)).c_str());
  PMI2_KVS_Fence();
  PMI2_KVS_Get(nullptr, PMI2_ID_NULL, std::to_string((rank + 1) % size).c_str(), value.data(), value.size(), &length);
  std::printf("%d heard %s\n", rank, value.data());
  return PMI2_Finalize();
}
