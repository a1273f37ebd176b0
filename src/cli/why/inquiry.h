// Fetches all that is needed to say why a job waits, or what ended it.
#pragma once

#include "cli/job_filter.h"

namespace sluice {

struct Inquiry {
  JobListing listing;  // Every record that the label names.
  JobView view;        // The most telling of them.
  pb::Diagnosis diagnosis;
};

// With INVALID_JOB, the detail says what is wrong with the label.
OrRefusal<Inquiry> InquireAfter(const std::string& label, std::uint32_t more_parts = pb::BASICS);

}  // namespace sluice
