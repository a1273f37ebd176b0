// The controller's memory comes from jemalloc, unless a sanitizer is to watch it. On a large site its work is mostly
// waiting for memory, and huge pages save a sixth of that. A small site is spared their bulk.
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include "model/limits.h"

// With one arena, what any thread has freed can serve any other.
const char* malloc_conf = "narenas:1,metadata_thp:auto";

namespace sluice {
namespace {

// jemalloc takes ever larger pieces from the system, and one of this size only once it has had about 50 MB.
constexpr std::size_t kLeastForHugePages = 10 * kMiB;

extent_hooks_t* usual_hooks = nullptr;

void* TakeFromTheSystem(extent_hooks_t* /*hooks*/, void* address, std::size_t size, std::size_t alignment, bool* zeroed,
                        bool* committed, unsigned arena) {
  void* piece = usual_hooks->alloc(usual_hooks, address, size, alignment, zeroed, committed, arena);
  if (piece != nullptr && size >= kLeastForHugePages) madvise(piece, size, MADV_HUGEPAGE);
  return piece;
}

[[gnu::constructor]] void UseHugePagesOnceLarge() {
  static extent_hooks_t hooks;
  extent_hooks_t* own = &hooks;
  std::size_t size = sizeof(extent_hooks_t*);
  if (mallctl("arena.0.extent_hooks", static_cast<void*>(&usual_hooks), &size, nullptr, 0) != 0) return;
  hooks = *usual_hooks;
  hooks.alloc = TakeFromTheSystem;
  mallctl("arena.0.extent_hooks", nullptr, nullptr, static_cast<void*>(&own), size);
}

}  // namespace
}  // namespace sluice
