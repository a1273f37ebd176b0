#include "cli/submit/script_text.h"

#include <unistd.h>

#include "model/text.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {

std::string FindScript(const std::string& name) {
  if (Contains(name, '/') || Exists(name)) return name;
  const std::string search_path = GetVariable("PATH").value_or("");
  for (const std::string_view folder : Split(search_path, ':')) {
    std::string path = std::string(folder) + "/" + name;
    if (!folder.empty() && access(path.c_str(), R_OK) == 0) return path;
  }
  return name;
}

Result<std::string> TidyScript(std::string_view text) {
  Consume(text, kByteOrderMark);
  if (text.empty()) return Error{"Batch script is empty!", "name a script, or give a command with --wrap"};
  if (Trim(text).empty())
    return Error{"Batch script contains only whitespace!", "start it with #!/bin/bash, and add the commands to run"};
  const bool utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  if (utf16 || (text.starts_with("#!") && Contains(text, '\0'))) {
    return Error{"The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.",
                 utf16 ? "the file is saved as UTF-16; save it as UTF-8" : "keep binary data in a file of its own"};
  }
  if (!text.starts_with("#!")) {
    return Error{
        "This does not look like a batch script.  The first\n"
        "line must start with #! followed by the path to an interpreter.\nFor instance: #!/bin/sh",
        Trim(text).starts_with("#!") ? "line 1: remove the blank space above or before the #!"
                                     : "line 1: add #!/bin/bash, or run a program with --wrap=PROGRAM"};
  }
  return Contains(text, '\n') ? ReplaceAll(text, "\r\n", "\n") : ReplaceAll(text, "\r", "\n");
}

}  // namespace sluice
