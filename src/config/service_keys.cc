#include "config/service_keys.h"

#include "model/address.h"
#include "model/sizes.h"

namespace sluice {
namespace {

// "NAME" or "NAME(ADDRESS)"
Status ReadControllerHost(Config& config, const Reading& reading) {
  const auto [name, rest] = Cut(reading.value(), '(');
  const std::string_view address = rest ? Trim(Cut(*rest, ')').before) : Trim(name);
  config.controller_hosts.push_back({std::string(Trim(name)), std::string(address)});
  return Ok{};
}

// The older keys name the two controllers and their addresses one by one, in any order.
template <std::size_t position, std::string ControllerHost::*part>
Status ReadOlderHostKey(Config& config, const Reading& reading) {
  if (reading.value().empty()) return Ok{};
  if (config.controller_hosts.size() <= position) config.controller_hosts.resize(position + 1);
  ControllerHost& host = config.controller_hosts[position];
  host.*part = reading.value();
  if (host.address.empty()) host.address = host.name;
  return Ok{};
}

Status ReadEtcdMembers(Config& config, const Reading& reading) {
  constexpr std::uint16_t kEtcdPort = 2379;
  EtcdPolicy& etcd = config.etcd;
  etcd.members.clear();
  for (const std::string& url : SplitList(reading.value())) {
    std::string_view rest = url;
    const bool tls = Consume(rest, "https://");
    if (!tls && !Consume(rest, "http://")) return Error{"expected URLs, as in https://etcd1:2379,https://etcd2:2379"};
    if (!etcd.members.empty() && tls != etcd.tls) return Error{"all must be https, or all http"};
    etcd.tls = tls;
    etcd.members.push_back(TRY(Address::Parse(Cut(rest, '/').before, kEtcdPort)).ToString());
  }
  return Ok{};
}

template <auto part, auto file>
Status ReadFileName(Config& config, const Reading& reading) {
  config.*part.*file = reading.value().empty() ? "" : BesideTheFile(reading, reading.value());
  return Ok{};
}

Status ReadEtcdLease(Config& config, const Reading& reading) {
  config.etcd.lease = TRY(ParseSeconds(reading.value()));
  if (config.etcd.lease < Seconds{2}) return Error{"it must be 2 seconds at least"};
  return Ok{};
}

Status ReadEtcdLogSize(Config& config, const Reading& reading) {
  config.etcd.log_size = TRY(ParseMegabytes(reading.value()));
  if (config.etcd.log_size == 0) return Error{"it must be 1M at least"};
  return Ok{};
}

Status ReadHttpAddress(Config& config, const Reading& reading) {
  config.http.address = MeansOff(reading.value()) ? "" : TRY(Address::Parse(reading.value(), kHttpPort)).ToString();
  return Ok{};
}

Status ReadPrivateData(Config& config, const Reading& reading) {
  constexpr std::string_view kTopics[] = {"accounts",   "events",       "jobs",  "nodes",
                                          "partitions", "reservations", "usage", "users"};
  config.private_data.clear();
  for (const std::string& word : SplitList(reading.value())) {
    const auto* topic =
        std::ranges::find_if(kTopics, [&](std::string_view name) { return Abbreviates(word, name, 3); });
    if (topic != std::end(kTopics)) {
      config.private_data.insert(static_cast<Topic>(topic - kTopics));
    } else if (EqualsIgnoreCase(word, "all")) {
      for (std::size_t each = 0; each < std::size(kTopics); ++each)
        config.private_data.insert(static_cast<Topic>(each));
    } else if (EqualsIgnoreCase(word, "cloud")) {
      reading.NotNeeded(word);
    } else if (!MeansOff(word)) {
      reading.NotBuilt(word);
    }
  }
  return Ok{};
}

Status ReadCertificateLifetime(Config& config, const Reading& reading) {
  config.certificate_lifetime = TRY(ParseDuration(reading.value()));
  if (config.certificate_lifetime < Seconds{10} || config.certificate_lifetime > std::chrono::years{20})
    return Error{"it must be from 10 seconds to 20 years"};
  return Ok{};
}

constexpr Key<Config> kServiceKeys[] = {
    {"BackupAddr", ReadOlderHostKey<1, &ControllerHost::address>},
    {"BackupController", ReadOlderHostKey<1, &ControllerHost::name>},
    {"CertificateLifetime", ReadCertificateLifetime, "365-00:00:00"},
    {"ControlAddr", ReadOlderHostKey<0, &ControllerHost::address>},
    {"ControlMachine", ReadOlderHostKey<0, &ControllerHost::name>},
    {"EtcdCAFile", ReadFileName<&Config::etcd, &EtcdPolicy::authority_file>},
    {"EtcdCertFile", ReadFileName<&Config::etcd, &EtcdPolicy::certificate_file>},
    {"EtcdEndpoints", ReadEtcdMembers, "(null)"},
    {"EtcdKeyFile", ReadFileName<&Config::etcd, &EtcdPolicy::key_file>},
    {"EtcdLease", ReadEtcdLease, "3"},
    {"EtcdLogSize", ReadEtcdLogSize, "128M"},
    {"HttpAddress", ReadHttpAddress, "127.0.0.1:6820"},
    {"HttpCertFile", ReadFileName<&Config::http, &HttpPolicy::certificate_file>},
    {"HttpKeyFile", ReadFileName<&Config::http, &HttpPolicy::key_file>},
    {"MaxRequestRate", kInto<&Config::max_request_rate, ParsePositive>, "5000"},
    {"PrivateData", ReadPrivateData, "none"},
    {"SlurmctldHost", ReadControllerHost},
};

}  // namespace

std::span<const Key<Config>> ServiceKeys() { return kServiceKeys; }

Status CheckServices(Config& config) {
  const auto warn = [&](std::string text) {
    config.notices.push_back({"slurm.conf", Notice::Kind::kWarning, std::move(text)});
  };
  std::vector<ControllerHost>& hosts = config.controller_hosts;
  std::erase_if(hosts, [](const ControllerHost& host) { return host.name.empty(); });
  const EtcdPolicy& etcd = config.etcd;
  if (etcd.certificate_file.empty() != etcd.key_file.empty()) return Error{"EtcdCertFile and EtcdKeyFile go together"};
  if (config.http.certificate_file.empty() != config.http.key_file.empty())
    return Error{"HttpCertFile and HttpKeyFile go together"};
  if (!etcd.is_used()) {
    if (hosts.size() > 1)
      warn(fmt::format("only the first controller, {}, runs: a standby needs EtcdEndpoints", hosts.front().name));
    return Ok{};
  }
  if (hosts.empty()) return Error{"EtcdEndpoints needs a SlurmctldHost line for each controller"};
  for (const ControllerHost& host : hosts) {
    if (const Result<Address> address = Address::Parse(host.address, 0); !address)
      return Error{fmt::format("SlurmctldHost={}: {}", Excerpt(host.name), address.error().message)};
    if (std::ranges::count(hosts, host.name, &ControllerHost::name) > 1)
      return Error{fmt::format("SlurmctldHost names {} twice", Excerpt(host.name))};
  }
  if (!etcd.tls || etcd.certificate_file.empty())
    warn("whoever can reach etcd can take over the cluster; use https, with EtcdCertFile");
  return Ok{};
}

std::string AddressOf(const ControllerHost& host, const Config& config) {
  return Address::Parse(host.address, static_cast<std::uint16_t>(config.controller_port))->ToString();
}

}  // namespace sluice
