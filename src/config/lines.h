// The syntax that all of Slurm's configuration files share: Key=Value pairs, comments, continuations and Include.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"

namespace sluice {

struct ConfigPair {
  std::string key;
  std::string value;
  std::string where;  // "file:line"
};

struct ConfigLine {
  std::string text;               // On one line, without its comment.
  std::vector<ConfigPair> pairs;  // Never empty.
};

using ConfigLines = std::vector<ConfigLine>;

// A file's contents, or nothing if there is no such file.
using FileSource = std::function<Result<std::optional<std::string>>(const std::string& path)>;
Result<std::optional<std::string>> FromDisk(const std::string& path);

struct ConfigFiles {
  ConfigLines slurm;
  ConfigLines gres;
  ConfigLines cgroup;
  ConfigLines topology;
  ConfigLines job_container;
};

// Reads a slurm.conf, and the other files that may lie beside it, with all that they include.
Result<ConfigFiles> ReadConfigFiles(const std::string& path, const FileSource& source = FromDisk);

// One file that reads back as the same lines.
std::string WriteConfigLines(const ConfigLines& lines);

Error ErrorAt(const ConfigPair& pair, Error error);

}  // namespace sluice
