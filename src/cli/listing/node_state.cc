#include "cli/listing/node_state.h"

#include "model/text.h"

namespace sluice {
namespace {

using Base = NodeState::Base;
using State = const NodeState&;

struct Names {
  const char* compact;
  const char* full;
};

Names BaseNames(State state) {
  constexpr Names kNames[] = {{"down", "down"}, {"idle", "idle"}, {"alloc", "allocated"}, {"mix", "mixed"}};
  return kNames[static_cast<int>(state.base)];
}

Names NamesOf(State state) {
  if (state.maintenance && state.base == Base::kIdle && !state.drain) return {"maint", "maint"};
  if (state.reserved && state.base == Base::kIdle && !state.drain) return {"resv", "reserved"};
  if (state.drain) return state.busy() ? Names{"drng", "draining"} : Names{"drain", "drained"};
  return state.completing && state.base != Base::kDown ? Names{"comp", "completing"} : BaseNames(state);
}

std::string MarkOf(State state) {
  if (state.silent) return "*";
  return state.maintenance && (state.base != Base::kIdle || state.drain) ? "$" : "";
}

struct Filter {
  std::string_view names;
  bool (*passes)(State state);
};

constexpr Filter kFilters[] = {
    {"all", [](State) { return true; }},
    {"alloc,allocated", [](State state) { return state.busy(); }},
    {"comp,completing", [](State state) { return state.completing; }},
    {"down", [](State state) { return state.base == Base::kDown; }},
    {"drain", [](State state) { return state.drain; }},
    {"drained", [](State state) { return state.drain && !state.busy(); }},
    {"draining,drng", [](State state) { return state.drain && state.busy(); }},
    {"idle", [](State state) { return state.base == Base::kIdle; }},
    {"maint,maintenance", [](State state) { return state.maintenance; }},
    {"mix,mixed", [](State state) { return state.base == Base::kMixed; }},
    {"no_respond,not_responding", [](State state) { return state.silent; }},
    {"reserved,resv", [](State state) { return state.reserved; }},
    // Tools ask for these, and no node here is ever in one.
    {"blocked,cloud,fail,failing,future,futr,inval,npc,perfctrs,planned,plnd,power_down,powering_down,powered_down,"
     "powering_up,power_up,reboot_issued,reboot_requested,unk,unknown",
     [](State) { return false; }},
};

}  // namespace

NodeState::NodeState(const pb::NodeInfo& node)
    : base(node.allocated_cpus() == 0 ? Base::kIdle : Base::kMixed),
      drain(node.record().drain()),
      completing(node.completing()),
      silent(!node.responding()),
      reserved(!node.reservation().empty()),
      maintenance(node.maintenance()) {
  if (node.allocated_cpus() >= node.cpus()) base = Base::kAllocated;
  if (node.record().down()) base = Base::kDown;
}

int NodeState::Rank() const {
  return static_cast<int>(base) + (drain ? 4 : 0) + (completing ? 8 : 0) + (silent ? 16 : 0) + (reserved ? 32 : 0) +
         (maintenance ? 64 : 0);
}
std::string NodeState::Compact() const { return NamesOf(*this).compact + MarkOf(*this); }
std::string NodeState::Long() const { return NamesOf(*this).full + MarkOf(*this); }

std::string NodeState::Complete() const {
  return std::string(BaseNames(*this).full) + (completing ? "+completing" : "") + (drain ? "+drain" : "") +
         (maintenance ? "+maintenance" : "") + (reserved ? "+reserved" : "") + (silent ? "+not_responding" : "");
}

std::string NodeState::Flags() const { return Upper(ReplaceAll(Complete(), "+", ",")); }

Result<NodeStateTest> ParseNodeStates(std::string_view text) {
  const bool needs_all = text.find_first_of("&+") != std::string_view::npos;
  std::vector<std::pair<const Filter*, bool>> terms;
  for (const std::string& item : SplitList(ReplaceAll(ReplaceAll(Lower(text), "&", ","), "+", ","))) {
    std::string_view name = item;
    const bool wanted = !Consume(name, "~");
    const Filter* filter =
        std::ranges::find_if(kFilters, [&](const Filter& row) { return Contains(Split(row.names, ','), name); });
    if (filter == std::end(kFilters)) {
      return Error{"Invalid node state specified: " + Excerpt(item),
                   "the usual ones are idle, mixed, alloc, drain and down"};
    }
    terms.emplace_back(filter, wanted);
  }
  return NodeStateTest([=](State state) {
    const auto holds = [&](const auto& term) { return term.first->passes(state) == term.second; };
    return needs_all ? std::ranges::all_of(terms, holds) : std::ranges::any_of(terms, holds);
  });
}

}  // namespace sluice
