// The controller's memory comes from jemalloc, unless a sanitizer is to watch it. On a large site its work is mostly
// waiting for memory, and huge pages save a fifth of that. A small site is spared their bulk.
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include <atomic>
#include <memory>

#include "model/limits.h"

// With one arena, what any thread has freed can serve any other.
const char* malloc_conf = "narenas:1,metadata_thp:auto";

namespace sluice {
namespace {

constexpr std::size_t kHugePage = 2 * kMiB;
// jemalloc takes ever larger pieces from the system, and one of this size only once it has had about 50 MB.
constexpr std::size_t kLeastForHugePages = 10 * kMiB;

extent_hooks_t* usual_hooks = nullptr;
std::atomic<bool> is_large = false;

void* TakeFromTheSystem(extent_hooks_t* /*hooks*/, void* address, std::size_t size, std::size_t alignment, bool* zeroed,
                        bool* committed, unsigned arena) {
  void* piece = usual_hooks->alloc(usual_hooks, address, size, alignment, zeroed, committed, arena);
  if (piece == nullptr || size < kLeastForHugePages) return piece;
  madvise(piece, size, MADV_HUGEPAGE);
  is_large = true;
  return piece;
}

// Giving back a part of a huge page would break it up. True tells jemalloc that some of the range may be as it was.
bool GiveBack(extent_hooks_t* /*hooks*/, void* piece, std::size_t size, std::size_t offset, std::size_t length,
              unsigned arena) {
  if (!is_large) return usual_hooks->purge_forced(usual_hooks, piece, size, offset, length, arena);
  void* start = static_cast<char*>(piece) + offset;
  if (std::align(kHugePage, kHugePage, start, length) != nullptr)
    madvise(start, length / kHugePage * kHugePage, MADV_DONTNEED);
  return true;
}

[[gnu::constructor]] void UseHugePagesOnceLarge() {
  static extent_hooks_t hooks;
  extent_hooks_t* own = &hooks;
  std::size_t size = sizeof(extent_hooks_t*);
  if (mallctl("arena.0.extent_hooks", static_cast<void*>(&usual_hooks), &size, nullptr, 0) != 0) return;
  hooks = *usual_hooks;
  hooks.alloc = TakeFromTheSystem;
  hooks.purge_forced = GiveBack;
  hooks.purge_lazy = nullptr;
  mallctl("arena.0.extent_hooks", nullptr, nullptr, static_cast<void*>(&own), size);
}

}  // namespace
}  // namespace sluice
