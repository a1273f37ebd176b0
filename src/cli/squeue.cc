#include <fmt/core.h>
#include <unistd.h>

#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/json_output.h"
#include "cli/listing/array_rows.h"
#include "cli/listing/sheet.h"
#include "cli/listing/step_fields.h"
#include "cli/queue_output.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kDefaultFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
constexpr std::string_view kLongFormat = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
constexpr std::string_view kStartFormat = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
constexpr std::string_view kStepFormat = "%.15i %.8j %.9P %.8u %.9M %N";

struct SqueueOptions {
  pb::ListJobs list;
  StepPicks picks;
  std::optional<std::string> format;
  bool format_by_name = false;
  std::string sort;
  std::string cluster;
  unsigned interval = 0;
  bool all = false;
  bool by_task = false;
  bool json = false;
  bool no_header = false;
  bool is_long = false;
  bool start = false;
  bool steps = false;
};

Status AddJobs(SqueueOptions& options, const std::string& ids) {
  return ids.empty() ? Ok{} : Worded("Invalid job id: ", options.picks.Add(*options.list.mutable_filter(), ids));
}

// As in Slurm, a name that is unknown is passed over if another is known.
Status SetUsers(pb::JobFilter& filter, const std::string& list) {
  filter.clear_uids();
  const std::vector<std::string> names = SplitList(list);
  std::vector<Error> errors;
  for (const std::string& name : names.empty() ? std::vector{list} : names) {
    if (const Status added = Worded("Invalid user: ", AddUsers(filter, name)); !added) errors.push_back(added.error());
  }
  if (filter.uids().empty()) return errors.front();
  for (const Error& error : errors) Fail(error);
  return Ok{};
}

std::vector<Option> OptionsFor(SqueueOptions& options) {
  using Text = const std::string&;
  pb::JobFilter& filter = *options.list.mutable_filter();
  const auto choose_format = [&](std::string_view format, bool by_name) -> Status {
    options.format = format;
    options.format_by_name = by_name;
    return Ok{};
  };
  const auto choose_long = [&, choose_format](Text) {
    options.is_long = true;
    return choose_format(kLongFormat, false);
  };
  const auto states = [&](Text names) {
    filter.clear_states();
    return Worded("Invalid job state specified: ", AddStates(filter, names));
  };
  const auto steps = [&](Text ids) {
    options.steps = true;
    return AddJobs(options, ids);
  };
  const auto names = [&](Text list) { return SetNames(*filter.mutable_names(), list); };
  const auto users = [&](Text list) { return SetUsers(filter, list); };
  const auto nodes = [&](Text list) { return SetNodes(filter, list); };
  return {
      {{"account", 'A', "LIST", "Jobs of these accounts.", "SQUEUE_ACCOUNT"},
       [&](Text list) { return SetNames(*filter.mutable_accounts(), Lower(list)); }},
      {{"all", 'a', "", "Jobs in hidden partitions too.", "SQUEUE_ALL"}, &options.all},
      {{"array", 'r', "", "Give each of an array's waiting tasks its own row.", "SQUEUE_ARRAY"}, &options.by_task},
      ClustersOption(options.cluster),
      {{"Format", 'O', "FIELDS", "Columns by name, each as NAME[:[.]WIDTH[SUFFIX]].", "SQUEUE_FORMAT2"},
       [=](Text format) { return choose_format(format, true); }},
      {{"format", 'o', "FORMAT", "Columns by letter, each as %[.][WIDTH]LETTER.", "SQUEUE_FORMAT"},
       [=](Text format) { return choose_format(format, false); }},
      Ignored({"hide"}),
      {{"iterate", 'i', "SECONDS", "List again and again."},
       [&](Text seconds) { return ReadInterval(seconds, options.interval); }},
      {{"jobs", 'j', "[LIST]", "These jobs."}, [&](Text ids) { return AddJobs(options, ids); }},
      JsonOption(options.json),
      {{"licenses", 'L', "LIST", "Jobs that need one of these licences.", "SQUEUE_LICENSES"},
       [&](Text list) { return SetNames(*filter.mutable_licences(), list); }},
      Ignored({"local"}),
      {{"long", 'l', "", "Show the full state and the time limit."}, choose_long},
      {{"me", 0, "", "Your own jobs."}, [=](Text) { return users(std::to_string(getuid())); }},
      {{"name", 'n', "LIST", "Jobs with these names.", "SQUEUE_NAMES"}, names},
      {{"nodelist", 'w', "NODES", "Jobs that run on these nodes."}, nodes},
      {{"nodes", 0, "NODES"}, nodes},
      {{"noheader", 'h', "", "Leave out the header."}, &options.no_header},
      {{"noconvert", 0, "", "Show sizes in megabytes."}, &ShowsPlainMegabytes()},
      Ignored({"only-job-state"}),
      {{"partition", 'p', "LIST", "Jobs in these partitions.", "SQUEUE_PARTITION"},
       [&](Text list) { return SetNames(*filter.mutable_partitions(), list); }},
      Unsupported({"priority", 'P'}),
      {{"qos", 'q', "LIST", "Jobs with these QoS.", "SQUEUE_QOS"},
       [&](Text list) { return SetNames(*filter.mutable_qos(), Lower(list)); }},
      {{"reservation", 'R', "NAME", "Jobs of this reservation."},
       [&](Text list) { return SetNames(*filter.mutable_reservations(), list); }},
      {{"sort", 'S', "FIELDS", "Order by these fields; a minus reverses one (P,t,-p).", "SQUEUE_SORT"}, &options.sort},
      {{"start", 0, "", "Show when waiting jobs are expected to start."}, &options.start},
      {{"states", 't', "LIST", "Jobs in these states, or ALL (PD,R,S,CG).", "SQUEUE_STATES"}, states},
      {{"steps", 's', "[LIST]", "Show running steps, or these, in place of jobs."}, steps},
      {{"user", 'u', "LIST", "Jobs of these users.", "SQUEUE_USERS"}, users},
      {{"users", 0, "LIST"}, users},
      Ignored({"verbose", 'v'}),
      YamlOption()};
}

// Each of these makes rows from the jobs as they come, and gives them to `add`.
struct JobRows {
  void Take(const JobView& job, const JobVisit& add) {
    if (options.by_task) return ForEachTask(job, add);
    if (!arrays.Take(job)) add(job);
  }
  void Finish(const JobVisit& add) { arrays.ForEachFold(add); }

  const SqueueOptions& options;
  ArrayFolder arrays = {};
};

struct StepRows {
  void Take(const JobView& job, const auto& add) const {
    for (const pb::Step* step : options.picks.StepsOf(job)) add(StepView{&job, step});
  }
  void Finish(const auto& /*add*/) const {}

  const SqueueOptions& options;
};

template <class Rows, class Field>
OrRefusal<Sheet> FillIn(const std::function<Sheet()>& make_blank, std::span<const Field> table,
                        const SqueueOptions& options) {
  std::optional<Sheet> sheet;
  std::optional<Rows> rows;
  Time now;
  const auto begin = [&] {
    sheet.emplace(make_blank());
    rows.emplace(Rows{options});
    now = Now();
  };
  const auto add = [&](const auto& row) { sheet->Add([&](std::size_t field) { return table[field].get(row); }); };
  pb::Request request;
  *request.mutable_list_jobs() = options.list;
  TRY(AskUntilWhole(request, begin, [&](const pb::Reply& page) {
    for (const pb::JobRow& row : page.jobs().rows()) rows->Take({&row, &page.jobs().cluster(), now}, add);
  }));
  rows->Finish(add);
  return *std::move(sheet);
}

template <class Rows, class Field>
Result<int> List(SqueueOptions& options, std::span<const Field> table, std::string_view format,
                 const std::string& sort) {
  const std::vector<const FieldSpec*> fields = FieldSpecsOf(table);
  const Layout layout = TRY((options.format_by_name ? Layout::FromNames : Layout::FromLetters)(
      fields, options.format ? *options.format : format));
  for (const std::string& name : layout.unknown)
    Fail({"Invalid job format specification: " + name, "--help lists the fields"});
  const std::vector<SortKey> keys = TRY(ParseSortKeys(fields, (options.sort.empty() ? sort : options.sort) + ",i"));
  std::uint32_t parts = options.steps ? pb::RUNNING_STEPS : pb::BASICS;
  for (const Column& column : layout.columns) parts |= column.field ? table[*column.field].needs : 0;
  for (const SortKey& key : keys) parts |= table[key.field].needs;
  options.list.set_parts(parts);

  const bool dated = !options.no_header && (options.is_long || options.interval > 0);
  return Iterate(options.interval, dated, [&] {
    const OrRefusal<Sheet> sheet = FillIn<Rows>([&] { return Sheet(fields, layout, keys); }, table, options);
    if (!sheet) return Report(sheet.error(), "slurm_load_jobs error: ");
    if (!options.cluster.empty() && !options.no_header) Print(fmt::format("CLUSTER: {}\n", options.cluster));
    sheet->Print(!options.no_header);
    return 0;
  });
}

int ListAsJson(const SqueueOptions& options) {
  const OrRefusal<> listed = options.steps ? PrintStepsAsJson(options.list, options.picks, {})
                                           : PrintJobsAsJson(options.list, {.by_task = options.by_task});
  return listed ? 0 : Report(listed.error(), "slurm_load_jobs error: ");
}

Result<int> Squeue(Words words) {
  SqueueOptions options;
  const std::string usage = "Usage: squeue [OPTION...]\nLists the jobs that match every option given.\n\n" +
                            DescribeFields(FieldSpecsOf(JobFields()));
  for (const std::string& ids : TRY(ReadCommandLine({usage, OptionsFor(options)}, words))) TRY(AddJobs(options, ids));
  pb::JobFilter& filter = *options.list.mutable_filter();
  if (filter.states().empty()) TRY(AddStates(filter, options.start ? "PD" : options.steps ? "R,S,CG" : "PD,R,S,CG"));
  options.list.set_hidden_partitions(options.all);
  if (options.json) return Iterate(options.interval, false, [&] { return ListAsJson(options); });
  if (!options.steps)
    return List<JobRows>(options, JobFields(), options.start ? kStartFormat : kDefaultFormat,
                         options.start ? "S" : "P,t,-Q");
  if (options.format == kLongFormat) options.format.reset();
  return List<StepRows>(options, StepFields(), kStepFormat, "P");
}

}  // namespace

int RunSqueue(Words words) {
  const Result<int> status = Squeue(words);
  return status ? *status : Fail(status.error());
}

}  // namespace sluice
