// Preloaded into the daemons, it makes two things hang for good, as a dead server would: the look-up of the uid in
// HUNG_UID, and entering a folder called "hung".
#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace {

[[noreturn]] void Hang() {
  while (true) pause();
}

}  // namespace

extern "C" int getpwuid_r(uid_t uid, passwd* entry, char* buffer, size_t size, passwd** found) {  // NOLINT
  if (const char* hung = std::getenv("HUNG_UID"); hung != nullptr && std::to_string(uid) == hung) Hang();
  return reinterpret_cast<decltype(&getpwuid_r)>(dlsym(RTLD_NEXT, "getpwuid_r"))(uid, entry, buffer, size, found);
}

extern "C" int chdir(const char* path) noexcept {  // NOLINT
  if (std::string_view(path).ends_with("/hung")) Hang();
  return reinterpret_cast<decltype(&chdir)>(dlsym(RTLD_NEXT, "chdir"))(path);
}
