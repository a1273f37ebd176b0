// scontrol's changes to nodes and partitions. Each takes the words after its keyword, and returns an exit status.
#pragma once

#include "cli/commands.h"

namespace sluice {

bool NamesNodes(Words words);
bool NamesPartition(Words words);

int CreateNodes(Words words);
int UpdateNodes(Words words);
int DeleteNodes(Words words);

int CreatePartition(Words words);
int UpdatePartition(Words words);
int DeletePartition(Words words);

}  // namespace sluice
