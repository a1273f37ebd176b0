#include "cli/submit/directives.h"

#include "cli/submit/script_text.h"
#include "cli/submit/surroundings.h"
#include "model/text.h"
#include "os/process.h"
#include "support/helpers.h"

namespace sluice {
namespace {

struct Reading {
  explicit Reading(const std::string& lines)
      : outcome(ApplyDirectives("#!/bin/bash\n" + lines + "\n", "j.sh", options)) {}

  // All that the job is given.
  std::string Meaning() const {
    pb::JobDetails details = options.details;
    details.clear_hints();
    return outcome ? options.request.SerializeAsString() + details.SerializeAsString()
                   : "refused: " + outcome.error().error.message;
  }
  std::string Hints() const {
    return (outcome ? "" : outcome.error().error.hint + "\n") + Join(options.details.hints(), "\n");
  }

  JobOptions options;
  OrMistake<> outcome;
};

TEST(Directives, WhatHasOneMeaningIsAccepted) {
  const std::map<std::string, std::vector<std::string>> spellings = {
      {"--mem=4096",
       {"–-mem=4G", "–mem=4G", "—mem=4G", "-–mem=4G", "\u00A0--mem=4G", "--mem=4G\u00A0", "--mem = 4G", "--mem =4G",
        "--mem= 4G", "--mem=4 G", "--mem=4GiB", "--mem 4g", "--mem=4G#note", "--mem=4G # it's big",
        "--mem\n#SBATCH 4G"}},
      {"--mem=1536", {"--mem=1.5G"}},
      {"-t 1440", {"--time=24h", "--time= 1-0", "-t=24:00:00", "-t1d", "--time=24 h"}},
      {"-N 1024-2048", {"-N 1k-2K"}},
      {"-N 1 -c 2 -p gpu", {"–N 1 -c=2 -p=gpu", "-N=1 --cpus-per-t 2 --part=gpu"}},
      {"--mail-type=BEGIN,END", {"--mail-type=BEGIN, END", "--mail-type=end\n#SBATCH --mail-type=begin"}},
      {"--exclusive=user --nice=100", {"--exclusive user --nice 100", "--exclusive=user --nice"}},
      {"-o " + GetVariable("HOME").value_or("~") + "/x.log", {"-o ~/x.log"}},
      {"-J p -t 7 --mem=2G -N2 --ntasks-per-node=4",
       {"-t 5\n#PBS -N p\n#PBS -l walltime=00:07:00,mem=2gb -l nodes=2:ppn=4"}},
      {"-J b -t 67", {"\n#BSUB -J b\n#BSUB -W 1:07"}}};
  for (const auto& [clean, variants] : spellings) {
    const Reading expected("#SBATCH " + clean);
    ASSERT_TRUE(expected.outcome) << clean;
    for (const std::string& variant : variants)
      EXPECT_EQ(Reading("#SBATCH " + variant).Meaning(), expected.Meaning()) << variant;
  }
}

TEST(Directives, WhatSlurmMisreadsKeepsItsMeaningAndGetsAHintWithItsLine) {
  struct Case {
    std::string typed;
    std::string means;
    std::string hint;
  };
  for (const Case& row : std::vector<Case>{
           {"set -e\n#SBATCH --mem=4G", "", "line 3: this #SBATCH line and any below it are ignored"},
           {"  #SBATCH --mem=4G", "", "line 2: this line is ignored, because #SBATCH must start"},
           {"#SBACTH --mem=4G", "", "line 2: this line is ignored; if it is meant, start it with #SBATCH"},
           {"#sbatch --mem=4G", "", "line 2: this line is ignored"},
           {"# SBATCH --mem=4G", "", "line 2: this line is ignored"},
           {"SBATCH --mem=4G", "", "line 2: this line has no '#'"},
           {"#$ -N g", "", "line 2: this Grid Engine line"},
           {"#SBATCH -output=x", "-o utput=x", "line 2: -output=x is read as -o utput=x"},
           {"#SBATCH -exclusive", "-e xclusive", "two dashes: --exclusive"},
           {"#SBATCH --mem=4", "--mem=4M", "line 2: a size of 4 means 4 megabytes"},
           {"#SBATCH -t 2:00", "-t 2", "line 2: a time of 2:00 is minutes and seconds"},
           {"#SBATCH -J=x", "--job-name==x", "line 2: the value of --job-name is '=x'"},
           {"#SBATCH -J a#b", "-J a", "line 2: '#' starts a comment"},
           {"#SBATCH -J “x”", "-J “x”", "line 2: curly quotes"},
           {"#SBATCH -o $HOME/x", "-o $HOME/x", "line 2: variables are not expanded"},
           {"#SBATCH -J\n#SBATCH --mem=4G", "--job-name=--mem=4G", "line 2: --job-name has no value"},
           {"#SBATCH --mem=4G \\\n-t 5", "--mem=4G", "line 2: a backslash does not continue"},
           {"#SBATCH --mail-type=END,FAILED", "--mail-type=END", "line 2: --mail-type has no FAILED"}}) {
    const Reading reading(row.typed);
    EXPECT_EQ(reading.Meaning(), Reading("#SBATCH " + row.means).Meaning()) << row.typed;
    EXPECT_THAT(reading.Hints(), HasSubstr(row.hint));
  }
}

TEST(Directives, WhatIsMeantGetsNoHint) {
  for (const char* lines : {"##SBATCH --mem=4G", "#!SBATCH --mem=4G", "# sbatch --time=5 this-file", "# batch - or not",
                            "#SBATCH --mem=4000 -t 30:00", "cat <<EOF\n#SBATCH --mem=4G\nEOF"}) {
    EXPECT_EQ(Reading(lines).Hints(), "") << lines;
  }
}

TEST(Directives, ARefusalSaysWhatWouldWork) {
  const std::map<std::string, std::string> hints = {{"--cpu-per-task=2", "did you mean --cpus-per-task?"},
                                                    {"--job_name=x", "did you mean --job-name?"},
                                                    {"--workdir=/tmp", "--chdir"},
                                                    {"--mpi=pmix", "srun"},
                                                    {"--gpu=1", "--gpus"},
                                                    {"-mem=4G", "two dashes: --mem=4G"},
                                                    {"-job-name=x", "two dashes: --job-name=x"},
                                                    {"mem=4G", "write --mem=4G"},
                                                    {"--mem=4,000", "such as 4000M"},
                                                    {"--mem=4G (note)", "'#' before a remark"},
                                                    {"--job-name=my job", "put quotes"},
                                                    {"--job-name=lab's", "close the quotation"},
                                                    {"--time=1.5", "1.5h"},
                                                    {"--mem=4G --mem-per-cpu=1G", "keep --mem or --mem-per-cpu"}};
  for (const auto& [typed, hint] : hints) {
    const Reading reading("#SBATCH " + typed);
    EXPECT_FALSE(reading.outcome) << typed;
    EXPECT_THAT(reading.Hints(), HasSubstr(hint));
  }
}

TEST(Directives, AnOptionThatIsNotBuiltIsRefusedByName) {
  for (const std::string name : {"bb", "container", "core-spec"}) {
    EXPECT_EQ(Reading("#SBATCH --" + name + "=1").Meaning(), "refused: --" + name + " is not supported");
  }
}

TEST(Directives, AnyTextIsReadOrRefusedWithAHint) {
  const std::vector<std::string> pieces = {
      "\n#SBATCH ", "\n#PBS ", "\n#BSUB ", " ",    " ",    "-",      "--",     "–", "=", ",", ":", "\"", "'", "\\",
      "#",          "\u00A0",  "mem",      "time", "nice", "export", "signal", "l", "J", "N", "B", "4",  "G", "~"};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const Reading reading("#SBATCH " + Dice(seed).Jumble(pieces, 10));
    EXPECT_TRUE(reading.outcome || !reading.outcome.error().error.hint.empty()) << "seed " << seed;
  }
}

TEST(ScriptText, IsTheSameHoweverItWasSaved) {
  const std::string clean = "#!/bin/sh\n#SBATCH -J x\ntrue\n";
  for (const std::string& saved :
       {std::string(kByteOrderMark) + clean, ReplaceAll(clean, "\n", "\r\n"), ReplaceAll(clean, "\n", "\r")}) {
    EXPECT_EQ(*TidyScript(saved), clean);
  }
  EXPECT_THAT(TidyScript(std::string("\xFF\xFE#\0!\0", 6)).error().hint, HasSubstr("UTF-16"));
}

TEST(Exports, AnEnclosingJobsAllocationIsNotPassedOn) {
  const Environment settings = {{"PATH", "/bin"}, {"SLURM_CONF", "/c"}, {"SLURM_MPI_TYPE", "pmix"}};
  Environment in_job = {{"SLURM_JOB_ID", "1"},
                        {"SLURM_MEM_PER_CPU", "9"},
                        {"SLURM_NTASKS", "4"},
                        {"SLURM_CPU_BIND", "x"},
                        {"CUDA_VISIBLE_DEVICES", "0"}};
  in_job.insert(settings.begin(), settings.end());
  LeaveJob(in_job);
  EXPECT_EQ(in_job, settings);
}

}  // namespace
}  // namespace sluice
