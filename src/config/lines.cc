#include "config/lines.h"

#include <fmt/core.h>

#include <map>

#include "model/limits.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr std::string_view kKeyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// "\#" is a literal '#'.
std::string WithoutComment(std::string_view line) {
  std::size_t hash = line.find('#');
  while (hash != std::string_view::npos && hash > 0 && line[hash - 1] == '\\') hash = line.find('#', hash + 1);
  return ReplaceAll(line.substr(0, hash), "\\#", "#");
}

// A logical line, with the number of the physical line at each offset where one begins.
struct JoinedLine {
  std::string text;
  std::map<std::size_t, std::size_t> numbers;

  std::size_t NumberAt(std::size_t offset) const { return std::prev(numbers.upper_bound(offset))->second; }
};

Result<std::string_view> TakeValue(std::string_view& rest, bool among_pairs) {
  const bool spaced = !ConsumeAny(rest, kBlanks).empty();
  if (Consume(rest, "\"")) {
    const auto [quoted, after] = Cut(rest, '"');
    if (!after) return Error{"a quotation mark is not closed"};
    rest = *after;
    return quoted;
  }
  std::size_t end = rest.find_first_of(kBlanks);
  // In "Features= Weight=2", the word after the space is the next pair.
  if (spaced && among_pairs && Contains(rest.substr(0, end), '=')) return "";
  // A list typed as "a, b" goes on, unless what follows is the next pair.
  while (end != std::string_view::npos && end > 0 && rest[end - 1] == ',') {
    const std::size_t word = rest.find_first_not_of(kBlanks, end);
    const std::size_t word_end = rest.find_first_of(kBlanks, word);
    if (word == std::string_view::npos || (among_pairs && Contains(rest.substr(word, word_end - word), '='))) break;
    end = word_end;
  }
  const std::string_view value = rest.substr(0, end);
  rest.remove_prefix(value.size());
  return value;
}

Result<ConfigLine> ParsePairs(const JoinedLine& joined, const std::string& path) {
  ConfigLine line{.text = std::string(Trim(joined.text)), .pairs = {}};
  std::string_view rest = joined.text;
  for (ConsumeAny(rest, kBlanks); !rest.empty(); ConsumeAny(rest, kBlanks)) {
    const std::string where = fmt::format("{}:{}", path, joined.NumberAt(joined.text.size() - rest.size()));
    const std::string_view word = rest.substr(0, rest.find_first_of(kBlanks));
    const std::string_view key = ConsumeAny(rest, kKeyCharacters);
    ConsumeAny(rest, kBlanks);
    if (key.empty() || !Consume(rest, "=")) {
      return Error{fmt::format("{}: expected Key=Value, found '{}'", where, Excerpt(word)),
                   line.pairs.empty() ? "" : "a value with spaces needs double quotes around it"};
    }
    const auto value = TakeValue(rest, !line.pairs.empty());
    if (!value) return Error{fmt::format("{}: {}: {}", where, Excerpt(key), value.error().message)};
    line.pairs.push_back({std::string(key), std::string(*value), where});
  }
  return line;
}

std::optional<std::string_view> IncludedName(std::string_view line) {
  constexpr std::string_view kWord = "include";
  line = Trim(line);
  if (!Abbreviates(kWord, line) || line.size() == kWord.size() || !IsBlank(line[kWord.size()])) return std::nullopt;
  std::string_view name = Trim(line.substr(kWord.size()));
  if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
  return name;
}

class Reader {
 public:
  Reader(const FileSource& source, std::string folder) : source_(source), folder_(std::move(folder)) {}

  // Returns whether the file exists.
  Result<bool> Read(const std::string& path, ConfigLines& lines, int depth = 0) {
    const std::optional<std::string> contents = TRY(source_(path));
    if (!contents) return false;
    bytes_ += contents->size() + kKiB;  // So that endlessly many small files reach the limit too.
    if (bytes_ > kMaxConfigBytes)
      return Error{fmt::format("{}: the configuration is past {} bytes", path, kMaxConfigBytes)};
    if (Contains(*contents, '\0')) return Error{path + ": this is not plain text", "save it as UTF-8, not UTF-16"};
    std::string_view text = *contents;
    Consume(text, kByteOrderMark);

    JoinedLine joined;
    std::size_t number = 0;
    for (const std::string_view physical : Split(text, Contains(text, '\n') ? '\n' : '\r')) {
      joined.numbers[joined.text.size()] = ++number;
      joined.text += ReplaceAll(WithoutComment(physical), kNoBreakSpace, " ");
      joined.text.erase(joined.text.find_last_not_of(kBlanks) + 1);
      if (joined.text.ends_with('\\')) {
        joined.text.pop_back();
      } else {
        TRY(Finish(std::exchange(joined, {}), path, lines, depth));
      }
    }
    TRY(Finish(joined, path, lines, depth));
    return true;
  }

 private:
  Status Finish(const JoinedLine& joined, const std::string& path, ConfigLines& lines, int depth) {
    if (Trim(joined.text).empty()) return Ok{};
    if (const auto name = IncludedName(joined.text)) {
      const std::string where = fmt::format("{}:{}", path, joined.NumberAt(0));
      if (depth == kMaxNesting) {
        return Error{fmt::format("{}: Include may nest at most {} deep", where, kMaxNesting),
                     "does a file include itself?"};
      }
      const std::string included = (name->starts_with('/') ? "" : folder_) + ReplaceAll(*name, "%c", cluster_name_);
      if (!TRY(Read(included, lines, depth + 1))) return Error{fmt::format("{}: there is no file {}", where, included)};
      return Ok{};
    }
    lines.push_back(TRY(ParsePairs(joined, path)));
    const ConfigPair& first = lines.back().pairs.front();
    if (EqualsIgnoreCase(first.key, "ClusterName")) cluster_name_ = Lower(first.value);
    return Ok{};
  }

  const FileSource& source_;
  const std::string folder_;
  std::string cluster_name_;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<std::optional<std::string>> FromDisk(const std::string& path) {
  if (!Exists(path) && errno == ENOENT) return std::nullopt;
  return TRY(ReadFile(path, kMaxConfigBytes));
}

Result<ConfigFiles> ReadConfigFiles(const std::string& path, const FileSource& source) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  Reader reader(source, folder);
  ConfigFiles files;
  if (!TRY(reader.Read(path, files.slurm))) return SystemError(path, ENOENT);
  TRY(reader.Read(folder + "gres.conf", files.gres));
  TRY(reader.Read(folder + "cgroup.conf", files.cgroup));
  TRY(reader.Read(folder + "topology.conf", files.topology));
  TRY(reader.Read(folder + "job_container.conf", files.job_container));
  return files;
}

std::string WriteConfigLines(const ConfigLines& lines) {
  std::string text;
  for (const ConfigLine& line : lines) text += ReplaceAll(line.text, "#", "\\#") + "\n";
  return text;
}

Error ErrorAt(const ConfigPair& pair, Error error) {
  error.message = fmt::format("{}: {}={}: {}", pair.where, Excerpt(pair.key), Excerpt(pair.value), error.message);
  return error;
}

}  // namespace sluice
