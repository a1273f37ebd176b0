#include "cli/submit/other_schedulers.h"

#include <fmt/format.h>

#include "model/text.h"

namespace sluice {
namespace {

struct Counterpart {
  std::string_view theirs;
  std::string_view ours;  // It takes their value if it ends in '=' or ':'.
};

constexpr Counterpart kPbs[] = {
    {"-A", "--account="},  {"-e", "--error="},      {"-h", "--hold"},       {"-J", "--array="}, {"-M", "--mail-user="},
    {"-N", "--job-name="}, {"-o", "--output="},     {"-q", "--partition="}, {"-t", "--array="}, {"-V", "--export=ALL"},
    {"-v", "--export="},   {"-W", "--dependency="}, {"-d", "--chdir="}};

constexpr Counterpart kPbsResources[] = {{"walltime", "--time="},
                                         {"mem", "--mem="},
                                         {"pmem", "--mem-per-cpu="},
                                         {"file", "--tmp="},
                                         {"nodes", "--nodes="},
                                         {"select", "--nodes="},
                                         {"ppn", "--ntasks-per-node="},
                                         {"mpiprocs", "--ntasks-per-node="},
                                         {"ncpus", "--mincpus="},
                                         {"gpus", "--gres=gpu:"},
                                         {"ngpus", "--gres=gpu:"},
                                         {"naccelerators", "--gres=gpu:"},
                                         {"nice", "--nice="},
                                         {"mppwidth", "--ntasks="},
                                         {"mppdepth", "--cpus-per-task="},
                                         {"mppnppn", "--ntasks-per-node="}};

constexpr Counterpart kLsf[] = {
    {"-cwd", "--chdir="}, {"-e", "--error="},  {"-J", "--job-name="},  {"-M", "--mem-per-cpu="}, {"-m", "--nodelist="},
    {"-n", "--ntasks="},  {"-o", "--output="}, {"-q", "--partition="}, {"-W", "--time="},        {"-x", "--exclusive"}};

std::optional<std::string> Translate(std::span<const Counterpart> table, std::string_view name,
                                     std::string_view value) {
  const auto row = std::ranges::find(table, name, &Counterpart::theirs);
  if (row == table.end()) return std::nullopt;
  return std::string(row->ours).append(row->ours.ends_with('=') || row->ours.ends_with(':') ? value : "");
}

// "walltime=1:00:00,nodes=2:ppn=8"
std::vector<std::string> SplitResources(const std::string& list) {
  std::vector<std::string> resources;
  for (const std::string& item : SplitList(list)) {
    if (item.starts_with("walltime")) {
      resources.push_back(item);
    } else {
      for (const std::string_view part : Split(item, ':')) resources.emplace_back(part);
    }
  }
  return resources;
}

std::string MailTypes(std::string_view letters) {
  return fmt::format("--mail-type=NONE{}{}{}", Contains(letters, 'b') ? ",BEGIN" : "",
                     Contains(letters, 'e') ? ",END" : "", Contains(letters, 'a') ? ",FAIL" : "");
}

}  // namespace

bool IsForeignDirective(std::string_view line) {
  return (Consume(line, "#PBS") || Consume(line, "#BSUB")) && !line.empty() && IsBlank(line.front());
}

std::vector<std::string> TranslateDirective(std::span<const std::string> words, JobOptions& options) {
  const bool pbs = words.front() == "PBS";
  std::vector<std::string> translated;
  const auto add = [&](std::optional<std::string> ours, std::string_view theirs) {
    ours ? translated.push_back(*std::move(ours))
         : options.Hint(fmt::format("#{} {} is ignored", words.front(), Excerpt(theirs)));
  };
  for (std::size_t next = 1; next < words.size();) {
    std::string name = words[next++];
    std::string value = next < words.size() && !words[next].starts_with('-') ? words[next++] : "";
    if (pbs && value.empty() && name.size() > 2) value = std::exchange(name, name.substr(0, 2)).substr(2);

    if (!pbs) {
      add(Translate(kLsf, name, name == "-W" && Contains(value, ':') ? value + ":00" : value),
          name);  // Hours and minutes.
    } else if (name == "-l") {
      for (const std::string& resource : SplitResources(value)) {
        const auto [kind, amount] = Cut(resource, '=');
        add(Translate(kPbsResources, kind, amount.value_or("")), "-l " + resource);
      }
    } else if (name == "-m") {
      translated.push_back(MailTypes(value));
    } else if (name != "-j") {  // Output and errors share a file already.
      add(name == "-W" && !value.starts_with("depend") ? std::nullopt : Translate(kPbs, name, value), name);
    }
  }
  return translated;
}

}  // namespace sluice
