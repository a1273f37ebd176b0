// How the controller says no.
#pragma once

#include <string>
#include <string_view>

#include "model/result.h"
#include "proto/command.pb.h"

namespace sluice {

using Refusal = pb::Refusal;

template <class T = Ok>
using OrRefusal = Result<T, Refusal>;

Refusal Refuse(Refusal::Code code, std::string hint = {}, std::string detail = {});
// With the error's cause and cure as the hint.
Refusal Refuse(Refusal::Code code, const Error& error);

pb::Reply ReplyWith(Refusal refusal);

// The wording that scripts match.
std::string_view MessageOf(const Refusal& refusal);

Error ToError(const Refusal& refusal);

// "cause; cure"
std::string Explain(const Error& error);

}  // namespace sluice
