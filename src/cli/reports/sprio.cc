#include <fmt/format.h>

#include <cmath>

#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/listing/sheet.h"
#include "model/text.h"

namespace sluice {
namespace {

using Terms = pb::PriorityTerms;

// A job in one partition. The row of weights has no job.
struct PriorityLine {
  const pb::Job* job;
  const Terms* terms;
};
using PriorityRow = const PriorityLine&;

struct Field {
  FieldSpec spec;
  Cell (*get)(PriorityRow line);
};

Cell Fraction(double factor, int digits) {
  return Ranked{std::llround(factor * 1e15), fmt::format("{:.{}f}", factor, digits)};
}
std::int64_t Points(PriorityRow e, const Terms::Term& term) {
  return std::llround((e.job != nullptr ? term.factor() : 1) * term.weight());
}

template <auto term>
Cell Weighted(PriorityRow e) {
  return Points(e, (e.terms->*term)());
}

template <auto term>
Cell Factor(PriorityRow e) {
  return e.job != nullptr ? Fraction((e.terms->*term)().factor(), 7) : Weighted<term>(e);
}

template <bool weighted>
Cell Tres(PriorityRow e) {
  std::vector<std::string> items;
  for (const Terms::Term& term : e.terms->tres()) {
    if (e.job != nullptr && term.factor() == 0) continue;
    items.push_back(weighted || e.job == nullptr ? fmt::format("{}={}", term.tres(), Points(e, term))
                                                 : fmt::format("{}={:.2f}", term.tres(), term.factor()));
  }
  return Join(items);
}

constexpr Field kFields[] = {
    {{"AgeFactor", 'a', "AGE"}, Factor<&Terms::age>},
    {{"Age", 'A', "AGE"}, Weighted<&Terms::age>},
    {{"AssocFactor", 'b', "ASSOC"}, Factor<&Terms::association>},
    {{"Assoc", 'B', "ASSOC"}, Weighted<&Terms::association>},
    {{"FairShareFactor", 'f', "FAIRSHARE"}, Factor<&Terms::fair_share>},
    {{"FairShare", 'F', "FAIRSHARE"}, Weighted<&Terms::fair_share>},
    {{"JobID", 'i', "JOBID"}, [](PriorityRow e) { return e.job != nullptr ? Cell(e.job->id()) : "Weights"; }},
    {{"JobSizeFactor", 'j', "JOBSIZE"}, Factor<&Terms::size>},
    {{"JobSize", 'J', "JOBSIZE"}, Weighted<&Terms::size>},
    {{"QOSName", 'n', "QOSNAME"}, [](PriorityRow e) -> Cell { return e.job != nullptr ? e.job->request().qos() : ""; }},
    {{"Nice", 'N', "NICE"}, [](PriorityRow e) { return e.job != nullptr ? Cell(e.job->request().nice()) : ""; }},
    {{"Account", 'o', "ACCOUNT"},
     [](PriorityRow e) -> Cell { return e.job != nullptr ? e.job->request().account() : ""; }},
    {{"PartitionFactor", 'p', "PARTITION"}, Factor<&Terms::of_partition>},
    {{"Partition", 'P', "PARTITION"}, Weighted<&Terms::of_partition>},
    {{"QOSFactor", 'q', "QOS"}, Factor<&Terms::qos>},
    {{"QOS", 'Q', "QOS"}, Weighted<&Terms::qos>},
    {{"PartitionName", 'r', "PARTITION"}, [](PriorityRow e) -> Cell { return e.terms->partition(); }},
    {{"Site", 'S', "SITE"},
     [](PriorityRow e) -> Cell { return e.job != nullptr ? e.job->request().site_factor() : 1; }},
    {{"TRESFactors", 't', "TRES"}, Tres<false>},
    {{"TRES", 'T', "TRES"}, Tres<true>},
    {{"User", 'u', "USER"}, [](PriorityRow e) -> Cell { return e.job != nullptr ? e.job->user() : ""; }},
    {{"PriorityFraction", 'y', "PRIORITY"},
     [](PriorityRow e) {
       return e.job != nullptr ? Fraction(e.terms->priority() / double{std::numeric_limits<std::uint32_t>::max()}, 14)
                               : "";
     }},
    {{"Priority", 'Y', "PRIORITY"}, [](PriorityRow e) { return e.job != nullptr ? Cell(e.terms->priority()) : ""; }},
};

struct Options {
  pb::ListJobs list;
  std::string format;
  std::string sort;
  std::string cluster;
  bool is_long = false;
  bool no_header = false;
  bool normalised = false;
  bool weights = false;
};

// The short one leaves out the factors that have no weight.
std::string DefaultFormat(const Options& options, const Terms& weights) {
  const bool by_user = options.is_long || !options.list.filter().uids().empty();
  std::string format = fmt::format("%.15i %9r{}{}", by_user ? " %.8u" : "",
                                   options.normalised ? " %10y"
                                   : options.is_long  ? " %.8o %.10Y %.10S"
                                                      : " %.10Y %.10S");
  const auto add = [&](char letter, int width, bool has_weight) {
    if (!has_weight && !options.is_long) return;
    format +=
        options.normalised ? fmt::format(" %{}{}", width, Lower({&letter, 1})) : fmt::format(" %.{}{}", width, letter);
  };
  const bool has_names = options.is_long && !options.normalised;
  add('A', 10, weights.age().weight() > 0);
  add('B', 10, weights.association().weight() > 0);
  add('F', 10, weights.fair_share().weight() > 0);
  add('J', 10, weights.size().weight() > 0);
  add('P', 10, weights.of_partition().weight() > 0);
  if (has_names) format += " %.10n";
  add('Q', 10, weights.qos().weight() > 0);
  if (has_names) format += " %.11N";
  add('T', 20, !weights.tres().empty());
  return format;
}

std::vector<Option> OptionsFor(Options& options) {
  using Text = const std::string&;
  pb::JobFilter& filter = *options.list.mutable_filter();
  return {ClustersOption(options.cluster),
          {{"format", 'o', "FORMAT", "Columns by letter, each as %[.][WIDTH]LETTER.", "SPRIO_FORMAT"}, &options.format},
          {{"jobs", 'j', "LIST", "These jobs."},
           [&](Text list) { return Worded("Invalid job id: ", AddIds(filter, list)); }},
          Ignored({"local"}),
          {{"long", 'l', "", "Show every factor."}, &options.is_long},
          {{"noheader", 'h', "", "Leave out the header."}, &options.no_header},
          {{"norm", 'n', "", "Show the factors before they are weighted."}, &options.normalised},
          {{"partition", 'p', "LIST", "Jobs in these partitions."},
           [&](Text list) { return SetNames(*filter.mutable_partitions(), list); }},
          {{"sort", 'S', "FIELDS", "Order by these letters; a minus reverses one (i)."}, &options.sort},
          {{"user", 'u', "LIST", "Jobs of these users."},
           [&](Text list) { return Worded("Invalid user: ", AddUsers(filter, list)); }},
          Ignored({"verbose", 'v'}),
          {{"weights", 'w', "", "Show only the weights."}, &options.weights}};
}

Status Sprio(Words words) {
  Options options;
  const std::vector<const FieldSpec*> fields = FieldSpecsOf<Field>(kFields);
  const std::string usage =
      "Usage: sprio [OPTION...]\nShows what makes up the priority of each job that is in line.\n\n" +
      ReplaceAll(DescribeFields(fields), " and by name for -O", "");
  TRY(ReadOptions({usage, OptionsFor(options)}, words));
  pb::JobFilter& filter = *options.list.mutable_filter();
  const bool is_particular = !filter.ids().empty() || !filter.uids().empty();
  if (filter.ids_size() == 1) filter.add_ids(std::string(filter.ids(0)));  // Then one that has gone is no error.
  filter.add_states(pb::PENDING);
  options.list.set_parts(pb::PRIORITY_TERMS);
  const OrRefusal<JobListing> listing = AskForJobs(options.list);
  if (!listing) return ToError(listing.error());
  const pb::JobPage& page = listing->replies.pages.front()->jobs();
  if (!page.has_weights())
    return Error{"You are not running a supported priority plugin", "PriorityType is priority/basic"};

  std::vector<PriorityLine> lines;
  for (const JobView& view : listing->jobs) {
    for (const Terms& terms : view.row->priority_terms()) {
      if (filter.partitions().empty() || Contains(filter.partitions(), terms.partition()))
        lines.push_back({&view.job(), &terms});
    }
  }
  if (options.weights) lines = {{nullptr, &page.weights()}};
  const Layout layout = TRY(
      Layout::FromLetters(fields, options.format.empty() ? DefaultFormat(options, page.weights()) : options.format));
  if (!layout.unknown.empty())
    return Error{"Invalid job format specification: " + layout.unknown.front(), "--help lists the fields"};
  const std::vector<SortKey> keys = TRY(ParseSortKeys(fields, options.sort + ",i"));
  if (lines.empty() && is_particular) {
    PrintToErrors("Unable to find jobs matching user/id(s) specified\n");
    return Ok{};
  }
  Sheet sheet(fields, layout, keys);
  for (PriorityRow line : lines) sheet.Add([&](std::size_t field) { return kFields[field].get(line); });
  sheet.Print(!options.no_header);
  return Ok{};
}

}  // namespace

int RunSprio(Words words) {
  const Status done = Sprio(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
