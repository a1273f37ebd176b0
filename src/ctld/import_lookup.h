// Checks a piece of an import, and settles what the store and the host's users decide of it. It may block.
#pragma once

#include "core/importer.h"
#include "store/reader.h"

namespace sluice {

OrRefusal<ImportPiece> LookUpImport(StoreReader& reader, pb::Import import);

}  // namespace sluice
