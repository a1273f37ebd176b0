#include "cli/submit/directives.h"

#include <fmt/format.h>

#include "cli/submit/other_schedulers.h"
#include "model/limits.h"
#include "model/sizes.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::string_view kMarker = "#SBATCH";

// All the lines make one list, as in Slurm, so a value may stand on the line after its option.
struct DirectiveWords {
  void Add(std::vector<std::string> more, std::size_t line) {
    for (std::string& word : more) words.push_back(std::move(word));
    lines.resize(words.size(), line);
  }

  std::vector<std::string> words;
  std::vector<std::size_t> lines;
};

class Reader {
 public:
  Reader(const std::string& name, JobOptions& options) : name_(name), options_(options) {}

  OrMistake<> Read(std::string_view script) {
    options_.source = JobOptions::Source::kScript;
    TRY(Collect(Split(script, '\n')));
    TRY(ApplyAll(own_));
    if (options_.ignore_pbs || options_.component > 0) return Ok{};
    DirectiveWords translated;
    for (const auto& [line, text] : foreign_) {
      Locate(line);
      translated.Add(TranslateDirective(TRY(SplitWords(text.substr(1), line)), options_), line);
    }
    return ApplyAll(translated);
  }

 private:
  void Locate(std::size_t line) { options_.where = fmt::format("{}: line {}", name_, line); }

  OrMistake<> Collect(const std::vector<std::string_view>& lines) {
    std::size_t bytes = 0;
    std::size_t component = 0;
    for (std::size_t number = 2; number <= lines.size(); ++number) {
      std::string_view line = lines[number - 1];
      const std::string plain = ReplaceAll(line, kNoBreakSpace, " ");
      const std::string_view trimmed = Trim(plain);
      if (trimmed.empty()) continue;
      Locate(number);
      if (!trimmed.starts_with('#')) {
        if (trimmed.starts_with(kMarker.substr(1))) options_.Hint("this line has no '#', so it is taken for a command");
        HintAtLateDirective(lines, number);
        break;
      }
      if (IsForeignDirective(line)) {
        foreign_.emplace_back(number, line);
      } else if (Consume(line, kMarker) || Consume(line, "#SLURM ")) {
        std::vector<std::string> words = TRY(SplitWords(line, number));
        if (words.size() == 1 && (Lower(words.front()) == "hetjob" || Lower(words.front()) == "packjob")) {
          ++component;
        } else if (component == options_.component) {
          own_.Add(std::move(words), number);
        }
      } else {
        HintAtNearMiss(trimmed);
        continue;
      }
      if ((bytes += line.size()) > kMaxDetailsBytes)
        return Mistake{{fmt::format("the directives are past the limit of {} bytes", kMaxDetailsBytes)}};
    }
    options_.script_has_more = component > options_.component;
    return Ok{};
  }

  // Those in a here-document, or after another #!, belong to a script that this one writes.
  void HintAtLateDirective(const std::vector<std::string_view>& lines, std::size_t command) {
    for (std::size_t number = command; number <= lines.size(); ++number) {
      const std::string_view line = lines[number - 1];
      if (line.find("<<") != std::string_view::npos || line.find("#!/") != std::string_view::npos) return;
      if (!Trim(line).starts_with(kMarker)) continue;
      Locate(number);
      return options_.Hint(fmt::format(
          "this #SBATCH line and any below it are ignored, because line {} is a command; move them above it", command));
    }
  }

  // ##SBATCH and #!SBATCH are how people switch a line off.
  void HintAtNearMiss(std::string_view line) {
    if (line.starts_with(kMarker))
      return options_.Hint("this line is ignored, because #SBATCH must start in the first column");
    if (line.starts_with("#$ -")) return options_.Hint("this Grid Engine line is ignored; write #SBATCH lines");
    const std::string_view comment = Trim(line.substr(1));
    const std::string_view word = comment.substr(0, comment.find_first_of(kBlanks));
    const bool has_option = MendDashes(Trim(comment.substr(word.size()))).starts_with('-');
    // "# sbatch -t 5 job.sh" is more likely a note on usage.
    const bool is_near = line.substr(1).starts_with(word) ? Nearest(Upper(word), {kMarker.substr(1)}).has_value()
                                                          : word == kMarker.substr(1);
    if (!has_option || !is_near || word.starts_with('#') || word.starts_with('!')) return;
    options_.Hint(fmt::format("this line is ignored; if it is meant, start it with #SBATCH, not '{}'",
                              Excerpt(line.substr(0, line.find(word) + word.size()))));
  }

  OrMistake<std::vector<std::string>> SplitWords(std::string_view text, std::size_t line) {
    std::vector<std::string> words;
    std::optional<std::string> word;
    const auto add = [&](char c) { (word ? *word : word.emplace()) += c; };
    char quote = 0;
    for (std::string_view rest = text; !rest.empty();) {
      const bool wide_blank = quote == 0 && Consume(rest, kNoBreakSpace);
      const char c = wide_blank ? ' ' : rest.front();
      if (!wide_blank) rest.remove_prefix(1);
      if (c == '\\' && Trim(rest).empty()) {
        options_.Hint("a backslash does not continue a directive; start the next line with #SBATCH");
      } else if (c == '\\') {
        add(rest.front());
        rest.remove_prefix(1);
      } else if (quote != 0) {
        c == quote ? void(quote = 0) : add(c);
      } else if (c == '"' || c == '\'') {
        quote = c;
        if (!word) word.emplace();
      } else if (c == '#') {
        if (word && !rest.empty() && !IsBlank(rest.front()))
          options_.Hint(fmt::format("'#' starts a comment, so this word ends at '{}'; quote it to keep the rest",
                                    Excerpt(*word)));
        break;
      } else if (!IsBlank(c)) {
        add(c);
      } else if (word) {
        words.push_back(*std::exchange(word, std::nullopt));
      }
    }
    if (word) words.push_back(*std::move(word));
    if (quote == 0) return words;
    return Mistake{
        .error = {fmt::format("{}: line {}: Unmatched `{}` in [{}]", name_, line, quote, Excerpt(Trim(text))),
                  fmt::format("close the quotation, or write \\{} for the mark itself", quote)},
        .label = "fatal: "};
  }

  OrMistake<> ApplyAll(const DirectiveWords& list) {
    for (std::size_t index = 0; index < list.words.size(); ++index) {
      Locate(list.lines[index]);
      HintAtMissingDash(list.words[index], options_);
    }
    for (OptionScanner scanner(SpecsOf(options_.table()), list.words); !scanner.done();) {
      const std::size_t line = list.lines[scanner.position()];
      const std::string& word = list.words[scanner.position()];
      Locate(line);
      Result<std::optional<OptionUse>> use = scanner.NextOption();
      if (!use) return UnreadableOption(word, use.error(), options_);
      if (!*use && scanner.done()) break;
      if (!*use) return StrayWord(scanner.TakeOperand());

      const JobOption& option = options_.table()[(*use)->row];
      std::optional<std::string>& value = (*use)->value;
      if (value && value->starts_with('-') && list.lines[scanner.position() - 1] != line) {
        options_.Hint(fmt::format("--{} has no value on this line, so it takes '{}' from the next", option.spec.name,
                                  Excerpt(*value)));
      }
      while (!scanner.done() && list.lines[scanner.position()] == line &&
             Continues(option, value, list.words[scanner.position()])) {
        value = value.value_or("") + scanner.TakeOperand();
      }
      if (value) HintAtShellSyntax(*value);
      TRY(Apply(option, value, options_));
    }
    return Ok{};
  }

  // A stray space can split a value: "--time= 10", "--mem=4 G", "--mail-type=BEGIN, END", "--nice 100".
  static bool Continues(const JobOption& option, const std::optional<std::string>& value, const std::string& next) {
    if (!option.spec.takes_argument() || next.empty() || MendDashes(next).starts_with('-')) return false;
    if (!value || value->empty() || value->ends_with(',') || next.starts_with(',')) return true;
    if (IsDigit(next.front())) return false;
    return (option.spec.argument == "SIZE" && ParseMegabytes(*value + next)) ||
           (option.spec.name == "time" && IsDigit(value->back()) && next.size() == 1);
  }

  void HintAtShellSyntax(const std::string& value) {
    if (Contains(value, '$'))
      options_.Hint(fmt::format("variables are not expanded in a directive, so '{}' stays as it is", Excerpt(value)));
    if (value.starts_with("\u201C") || value.starts_with("\u2018"))
      options_.Hint("curly quotes are part of the value; use straight ones");
  }

  Mistake StrayWord(const std::string& word) const {
    if (word == "hetjob")
      return {{"Invalid directive found in batch script: hetjob", options_.where + ": give it a line of its own"},
              kBadUsage};
    const std::string_view name = Cut(word, '=').before;
    const bool is_option = options_.HasOption(name);
    const std::string cure =
        is_option ? "write --" + Excerpt(word) : "put quotes around a value with spaces, and '#' before a remark";
    return {{"Invalid directive found in batch script: " + Excerpt(word), options_.where + ": " + cure}, kBadUsage};
  }

  const std::string& name_;
  JobOptions& options_;
  DirectiveWords own_;
  std::vector<std::pair<std::size_t, std::string_view>> foreign_;
};

}  // namespace

OrMistake<> ApplyDirectives(std::string_view script, const std::string& name, JobOptions& options) {
  OrMistake<> outcome = Reader(name, options).Read(script);
  options.where.clear();
  return outcome;
}

}  // namespace sluice
