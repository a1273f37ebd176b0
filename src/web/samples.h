// Blank records with every part present, from whose JSON the OpenAPI document's schemas are read.
#pragma once

#include "cli/listing/job_fields.h"

namespace sluice {

inline JobView SampleJob() {
  static const std::string kCluster;
  static const pb::JobRow kRow = [] {
    pb::JobRow row;
    pb::Job& job = *row.mutable_job();
    job.set_state(pb::RUNNING);
    job.mutable_request()->add_partitions("sample");
    job.mutable_allocation()->set_tres("cpu=1");
    job.mutable_allocation()->add_shares()->add_cores(0);
    row.set_requested_tres("cpu=1");
    row.add_steps()->add_shares();
    row.add_priority_terms();
    row.mutable_site()->add_shapes()->set_sockets(1);
    row.mutable_site()->mutable_shapes(0)->set_cores_per_socket(1);
    return row;
  }();
  return {&kRow, &kCluster, Time{}};
}

}  // namespace sluice
