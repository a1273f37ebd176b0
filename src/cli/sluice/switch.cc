// Says whose sbatch, squeue and the rest are on a host that may have Slurm too.
//
// An installation keeps those names in a prefix of its own, PREFIX/lib/sluice. Switching on links them into the real
// one, and renames whatever is in the way. Nothing of Slurm's is ever deleted.
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

constexpr std::string_view kUsage = R"(Usage: sluice switch [COMMAND]
Gives the names sbatch, squeue and the rest to Sluice or back to Slurm, with their manual pages and completions.
Without a command, it says whose they are. Either way, `sluice sbatch` is Sluice's.

Commands:
  on [PREFIX...]  Take the names where Sluice is installed, and in each PREFIX. Slurm's sbatch becomes sbatch.slurm.
  off             Put everything back.
  auto            Do as installing does: keep the last choice, and at first take the names only if no Slurm is found.)";

constexpr std::string_view kHome = "/lib/sluice";
constexpr std::string_view kUsualFolders = "/usr/local/bin:/usr/bin:/opt/slurm/bin:/usr/local/slurm/bin";
constexpr const char* kDivert = "/usr/bin/dpkg-divert";

// Where, in a prefix, a command has a file.
struct Place {
  std::string_view folder;
  std::string_view ending;
  bool is_linked = true;
};
constexpr Place kPlaces[] = {{"/bin/", ""},
                             {"/share/man/man1/", ".1.gz"},
                             {"/share/man/man1/", ".1", false},
                             {"/share/bash-completion/completions/", ""}};

struct Slot {
  std::string path;
  std::string aside;   // For what was there.
  std::string target;  // Sluice's own, if it has one.
  bool is_dpkgs;
};

bool IsThere(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// Of this installation, or of any other.
bool IsSluices(const std::string& path) {
  std::error_code ignored;
  const std::string target = fs::read_symlink(path, ignored);
  return target.find(fmt::format("{}/", kHome)) != std::string::npos || Split(target, '/').back() == "sluice";
}

bool IsSlurms(const std::string& path) { return IsThere(path) && !IsSluices(path); }

std::string RealPath(std::string_view path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

// So that an upgrade or a removal of Debian's Slurm goes to the names that its files now have.
Status Divert(const Slot& slot, const char* action) {
  if (!slot.is_dpkgs) return Ok{};
  TRY(OutputOf(
      {kDivert, "--quiet", "--package", "sluice-wlm", "--no-rename", "--divert", slot.aside, action, slot.path}));
  return Ok{};
}

Status Rename(const std::string& from, const std::string& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? Status() : SystemError("cannot rename " + from);
}

Status Take(const Slot& slot) {
  std::error_code ignored;
  if (!slot.target.empty() && fs::read_symlink(slot.path, ignored) == slot.target) return Ok{};
  TRY(Divert(slot, "--add"));
  if (IsSlurms(slot.path)) TRY(Rename(slot.path, slot.aside));
  if (slot.target.empty()) return Ok{};
  TRY(MakeFolders(FolderOf(slot.path), 0755));
  unlink(slot.path.c_str());
  return symlink(slot.target.c_str(), slot.path.c_str()) == 0 ? Status() : SystemError("cannot make " + slot.path);
}

Status GiveBack(const Slot& slot) {
  if (IsSluices(slot.path) && unlink(slot.path.c_str()) != 0) return SystemError("cannot remove " + slot.path);
  if (IsThere(slot.aside) && !IsThere(slot.path)) TRY(Rename(slot.aside, slot.path));
  return Divert(slot, "--remove");
}

class NameSwitch {
 public:
  explicit NameSwitch(std::string home)
      : home_(std::move(home)), prefix_(home_.substr(0, home_.size() - kHome.size())), record_(home_ + "/switched") {
    for (const std::string& name : ListFolder(home_ + "/bin")) {
      if (IsSluices(home_ + "/bin/" + name)) names_.push_back(name);
    }
    if (const Result<std::string> record = ReadFile(record_)) {
      for (const std::string_view line : Split(*record, '\n')) {
        if (!line.empty()) taken_.emplace_back(line);
      }
    }
  }

  Status On(Words more) {
    Paths prefixes = {prefix_};
    for (const std::string& prefix : more) {
      if (!Exists(prefix + "/bin"))
        return Error{fmt::format("there is no folder {}/bin", prefix), "for /opt/slurm/bin/sbatch, name /opt/slurm"};
      if (access((prefix + "/bin").c_str(), W_OK) != 0)
        return SystemError(fmt::format("cannot write to {}/bin", prefix));
      prefixes.push_back(RealPath(prefix));
    }
    for (const std::string& prefix : prefixes) {
      if (!Contains(taken_, prefix)) taken_.push_back(prefix);
    }
    const std::vector<Slot> slots = SlotsIn(taken_);
    for (const Slot& slot : slots) {
      if (IsSlurms(slot.path) && IsThere(slot.aside))
        return Error{fmt::format("both {} and {} are in the way", slot.path, slot.aside), "remove the older of them"};
    }
    TRY(Record());  // First, so that a switch that is cut short can be undone.
    for (const Slot& slot : slots) TRY(Take(slot));
    return Ok{};
  }

  Status Off() {
    for (const Slot& slot : SlotsIn(taken_)) TRY(GiveBack(slot));
    taken_.clear();
    return Record();
  }

  Status Auto() {
    if (Exists(record_)) return taken_.empty() ? Status() : On({});
    const bool is_in_the_way = std::ranges::any_of(SlotsIn({prefix_}), IsSlurms, &Slot::path);
    return is_in_the_way || !SlurmFolders().empty() ? Off() : On({});
  }

  void Describe() const {
    const Paths slurms = SlurmFolders();
    if (taken_.empty()) {
      Print(slurms.empty()
                ? "Sluice has not taken the names sbatch, squeue and the rest.\n"
                : fmt::format("sbatch, squeue and the rest are left to Slurm, in {}.\n", Join(slurms, " and ")));
      Print(
          fmt::format("To use Sluice's, write `sluice sbatch`, or put {}/bin first on PATH.\n"
                      "To give Sluice the names on this host: sluice switch on\n",
                      home_));
      return;
    }
    for (const std::string& prefix : taken_) {
      Print(fmt::format("sbatch, squeue and the rest in {}/bin are Sluice's.\n", prefix));
      if (std::ranges::any_of(SlotsIn({prefix}), IsThere, &Slot::aside))
        Print("Slurm's are set aside there, as sbatch.slurm and so on.\n");
    }
    for (const std::string& folder : slurms) {
      Print(
          fmt::format("Slurm's are in {}, and whichever is first on a user's PATH hides the other. To set them aside: "
                      "sluice switch on {}\n",
                      folder, FolderOf(folder)));
    }
    Print("To give the names up: sluice switch off\n");
  }

 private:
  Status Record() const { return ReplaceFile(record_, Join(taken_, "\n"), 0644, Flush::kYes); }

  std::vector<Slot> SlotsIn(const Paths& prefixes) const {
    std::vector<Slot> slots;
    for (const std::string& prefix : prefixes) {
      for (const std::string& name : names_) {
        for (const Place& place : kPlaces) {
          const auto in = [&](std::string_view root, std::string_view mark) {
            return fmt::format("{}{}{}{}{}", root, place.folder, name, mark, place.ending);
          };
          slots.push_back({.path = in(prefix, ""),
                           .aside = in(prefix, ".slurm"),
                           .target = place.is_linked ? in(home_, "") : "",
                           .is_dpkgs = place.is_linked && prefix == "/usr" && Exists(kDivert)});
        }
      }
    }
    return slots;
  }

  Paths SlurmFolders() const {
    const std::string search = fmt::format("{}:{}/bin:{}", GetVariable("PATH").value_or(""), prefix_, kUsualFolders);
    Paths folders;
    for (const std::string_view entry : Split(search, ':')) {
      const std::string folder = RealPath(entry);
      const auto has_slurms = [&](const std::string& name) { return IsSlurms(folder + "/" + name); };
      if (!folder.empty() && !Contains(folders, folder) && std::ranges::any_of(names_, has_slurms))
        folders.push_back(folder);
    }
    return folders;
  }

  std::string home_;
  std::string prefix_;
  std::string record_;  // Lists the prefixes that are taken. It is missing until a choice has been made.
  Paths names_;
  Paths taken_;
};

Status Switch(Words words) {
  const Paths operands = TRY(ReadCommandLine({.usage = kUsage, .speaks_as_slurm = false}, words));
  const std::string action = operands.empty() ? "" : operands.front();
  if (!operands.empty() && action != "on" && (operands.size() > 1 || (action != "off" && action != "auto")))
    return Error{"cannot switch " + Excerpt(Join(operands, " ")), "write on [PREFIX...], off or auto"};
  const std::string home = FolderOf(FolderOf(SiblingProgram("sluice")));
  if (!home.ends_with(kHome))
    return Error{"this copy of Sluice is not an installed one", "put its folder first on PATH to use its commands"};
  if (!action.empty() && access(home.c_str(), W_OK) != 0)
    return Error{SystemError("cannot write to " + home).message, "switch as the user who installed Sluice"};

  umask(022);
  NameSwitch names(home);
  if (action == "on") TRY(names.On(Words(operands).subspan(1)));
  if (action == "off") TRY(names.Off());
  if (action == "auto") TRY(names.Auto());
  names.Describe();
  return Ok{};
}

}  // namespace

int RunNameSwitch(Words words) {
  const Status outcome = Switch(words);
  return outcome ? 0 : Fail(outcome.error());
}

}  // namespace sluice
