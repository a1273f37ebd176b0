#include "store/contents.h"

namespace sluice {

std::int64_t Contents::Intern(const std::string& digest, const std::string& bytes) {
  constexpr std::size_t kMostKnown = 16'384;
  if (const auto known = serials_.find(digest); known != serials_.end()) return known->second;
  if (serials_.size() == kMostKnown) Forget();
  if (Rows rows = database_.Query("SELECT serial FROM contents WHERE digest = ?", digest); rows.Next())
    return serials_[digest] = rows.Integer(0);
  database_.Run("INSERT INTO contents (digest, bytes) VALUES (?, ?)", digest, bytes);
  return database_.last_row();
}

void Contents::NoteUse(std::int64_t script, std::int64_t environment) {
  constexpr std::int64_t kMostUncounted = 2048;
  database_.Run("INSERT INTO uncounted_uses VALUES (?, ?)", script, environment);
  if (database_.last_row() >= kMostUncounted) CountUses();
}

void Contents::CountUses() {
  database_.Run(
      "INSERT INTO content_uses SELECT serial, count(*) "
      "FROM (SELECT script AS serial FROM uncounted_uses UNION ALL SELECT environment FROM uncounted_uses) "
      "GROUP BY serial ON CONFLICT DO UPDATE SET uses = uses + excluded.uses");
  database_.Run("DELETE FROM uncounted_uses");
}

void Contents::DropUse(std::int64_t serial) {
  if (database_.Query("SELECT 1 FROM uncounted_uses").Next()) CountUses();
  database_.Run("UPDATE content_uses SET uses = uses - 1 WHERE serial = ?", serial);
  for (Rows gone = database_.Query(
           "DELETE FROM contents WHERE serial = (SELECT serial FROM content_uses WHERE serial = ? AND uses = 0) "
           "RETURNING digest",
           serial);
       gone.Next();)
    serials_.erase(std::string(gone.Bytes(0)));
  database_.Run("DELETE FROM content_uses WHERE serial = ? AND uses = 0", serial);
}

}  // namespace sluice
