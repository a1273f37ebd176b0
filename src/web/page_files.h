// The files of web/pages, by name. The build puts them here.
#pragma once

#include <map>
#include <string_view>

namespace sluice {

extern const std::map<std::string_view, std::string_view> kPageFiles;

}  // namespace sluice
