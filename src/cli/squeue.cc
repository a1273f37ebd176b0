#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/listing/job_fields.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kDefaultFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
constexpr std::string_view kLongFormat = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
constexpr std::string_view kStartFormat = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";

struct Options {
  pb::Request request;
  Layout layout;
  std::vector<SortKey> keys;
  unsigned interval = 0;
  bool no_header = false;
  bool is_long = false;
};

Result<Options> ReadSqueueOptions(FieldSpecs fields, Words words) {
  Options options;
  pb::ListJobs& list = *options.request.mutable_list_jobs();
  pb::JobFilter& filter = *list.mutable_filter();
  std::optional<Layout> layout;
  std::string sort;
  bool all = false;
  bool start = false;

  using Text = const std::string&;
  const auto lay_out = [&](Result<Layout> chosen) -> Status {
    layout = TRY(std::move(chosen));
    return Ok{};
  };
  const auto users = [&](Text names) {
    filter.clear_uids();
    return Worded("Invalid user: ", AddUsers(filter, names));
  };
  const auto jobs = [&](Text ids) { return ids.empty() ? Ok{} : Worded("Invalid job id: ", AddIds(filter, ids)); };
  const std::string usage =
      "Usage: squeue [OPTION...]\nLists the jobs that match every option given.\n\n" + DescribeFields(fields);
  const std::
      vector<std::string>
          operands =
              TRY(ReadCommandLine({.usage = usage,
                                   .options = {{{"account", 'A', "LIST", "Jobs of these accounts.", "SQUEUE_ACCOUNT"},
                                                [&](Text names) {
                                                  return SetNames(*filter.mutable_accounts(), Lower(names));
                                                }},
                                               {{"all", 'a', "", "Jobs in hidden partitions too.", "SQUEUE_ALL"}, &all},
                                               Ignored({"array", 'r'}),
                                               Unsupported({"clusters", 'M', "LIST"}),
                                               {{"Format", 'O', "FIELDS",
                                                 "Columns by name, each as NAME[:[.]WIDTH[SUFFIX]].", "SQUEUE_FORMAT2"},
                                                [&](Text format) {
                                                  return lay_out(Layout::FromNames(fields, format));
                                                }},
                                               {{"format", 'o', "FORMAT",
                                                 "Columns by letter, each as %[.][WIDTH]LETTER.", "SQUEUE_FORMAT"},
                                                [&](Text format) {
                                                  return lay_out(Layout::FromLetters(fields, format));
                                                }},
                                               Ignored({"hide"}),
                                               {{"iterate", 'i', "SECONDS", "List again and again."},
                                                [&](Text seconds) { return ReadInterval(seconds, options.interval); }},
                                               {{"jobs", 'j', "[LIST]", "These jobs."}, jobs},
                                               Unsupported({"json", 0, "[VERSION]"}),
                                               Unsupported({"licenses", 'L', "LIST"}),
                                               Ignored({"local"}),
                                               {{"long", 'l', "", "Show the full state and the time limit."},
                                                [&](Text) {
                                                  options.is_long = true;
                                                  return lay_out(Layout::FromLetters(fields, kLongFormat));
                                                }},
                                               {{"me", 0, "", "Your own jobs."},
                                                [&](Text) { return users(std::to_string(getuid())); }},
                                               {{"name", 'n', "LIST", "Jobs with these names.", "SQUEUE_NAMES"},
                                                [&](Text names) { return SetNames(*filter.mutable_names(), names); }},
                                               {{"nodelist", 'w', "NODES", "Jobs that run on these nodes."},
                                                [&](Text names) { return SetNodes(filter, names); }},
                                               {{"nodes", 0, "NODES"},
                                                [&](Text names) { return SetNodes(filter, names); }},
                                               {{"noheader", 'h', "", "Leave out the header."}, &options.no_header},
                                               Unsupported({"noconvert"}),
                                               Unsupported({"only-job-state"}),
                                               {{"partition", 'p', "LIST", "Jobs in these partitions.",
                                                 "SQUEUE_PARTITION"},
                                                [&](Text names) {
                                                  return SetNames(*filter.mutable_partitions(), names);
                                                }},
                                               Unsupported({"priority", 'P'}),
                                               {{"qos", 'q', "LIST", "Jobs with these QoS.", "SQUEUE_QOS"},
                                                [&](Text names) {
                                                  return SetNames(*filter.mutable_qos(), Lower(names));
                                                }},
                                               Unsupported({"reservation", 'R', "NAME"}),
                                               {{"sort", 'S', "FIELDS",
                                                 "Order by these fields; a minus reverses one (P,t,-p).",
                                                 "SQUEUE_SORT"},
                                                &sort},
                                               {{"start", 0, "", "Show when waiting jobs are expected to start."},
                                                &start},
                                               {{"states", 't', "LIST", "Jobs in these states, or ALL (PD,R,CG).",
                                                 "SQUEUE_STATES"},
                                                [&](Text names) {
                                                  filter.clear_states();
                                                  return Worded("Invalid job state specified: ",
                                                                AddStates(filter, names));
                                                }},
                                               Unsupported({"steps", 's', "[LIST]"}),
                                               {{"user", 'u', "LIST", "Jobs of these users.", "SQUEUE_USERS"}, users},
                                               {{"users", 0, "LIST"}, users},
                                               Ignored({"verbose", 'v'})}},
                                  words));
  for (const std::string& ids : operands) TRY(jobs(ids));

  if (filter.states().empty()) TRY(AddStates(filter, start ? "PD" : "PD,R,CG"));
  list.set_hidden_partitions(all);
  options.layout =
      layout ? *std::move(layout) : TRY(Layout::FromLetters(fields, start ? kStartFormat : kDefaultFormat));
  if (sort.empty()) sort = start ? "S" : "P,t,-Q";
  options.keys = TRY(ParseSortKeys(fields, sort + ",i"));
  for (const Column& column : options.layout.columns)
    list.set_parts(list.parts() | (column.field ? JobFields()[*column.field].needs : 0));
  for (const SortKey& key : options.keys) list.set_parts(list.parts() | JobFields()[key.field].needs);
  return options;
}

int List(FieldSpecs fields, const Options& options) {
  const OrRefusal<Replies> replies = AskForPages(options.request);
  if (!replies) return Report(replies.error(), "slurm_load_jobs error: ");
  const Time now = Now();
  std::vector<JobView> jobs;
  for (const pb::Reply* page : replies->pages) {
    for (const pb::JobRow& row : page->jobs().rows()) jobs.push_back({&row, &page->jobs().cluster(), now});
  }
  const std::span<const JobField> table = JobFields();
  SortRows(jobs, options.keys, [&](const JobView& job, const SortKey& key) { return table[key.field].get(job); });
  options.layout.Print(
      fields, jobs.size(), [&](std::size_t row, std::size_t field) { return table[field].get(jobs[row]); },
      !options.no_header);
  return 0;
}

}  // namespace

int RunSqueue(Words words) {
  const std::vector<const FieldSpec*> fields = FieldSpecsOf(JobFields());
  const Result<Options> options = ReadSqueueOptions(fields, words);
  if (!options) return Fail(options.error());
  for (const std::string& name : options->layout.unknown)
    Fail({"Invalid job format specification: " + name, "--help lists the fields"});
  const bool dated = !options->no_header && (options->is_long || options->interval > 0);
  return Iterate(options->interval, dated, [&] { return List(fields, *options); });
}

}  // namespace sluice
