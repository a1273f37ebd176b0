#include "web/site.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "cli/client.h"
#include "model/text.h"
#include "net/web_token.h"
#include "os/files.h"
#include "os/process.h"
#include "web/page_files.h"
#include "web/routes.h"

namespace sluice {
namespace {

constexpr std::size_t kMostRequestsOfAUser = 64;

// No cookie is ever set, and no other origin is allowed in, so another site's page has nothing to act with.
void SetGuards(HttpExchange& http) {
  http.headers = {{"Cache-Control", "no-store"},
                  {"Content-Security-Policy",
                   "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                   "require-trusted-types-for 'script'"},
                  {"Cross-Origin-Resource-Policy", "same-origin"},
                  {"Referrer-Policy", "no-referrer"},
                  {"X-Content-Type-Options", "nosniff"}};
}

bool SendPageFile(HttpExchange& http) {
  static const std::map<std::string_view, std::string> kTypes = {
      {"css", "text/css"}, {"html", "text/html"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
  if ((http.method != "GET" && http.method != "HEAD") || http.path.size() > 1) return false;
  const auto file = kPageFiles.find(http.path.empty() ? std::string_view("index.html") : http.path.front());
  if (file == kPageFiles.end()) return false;
  http.headers["Content-Type"] = kTypes.at(*Cut(file->first, '.').after) + "; charset=utf-8";
  http.Write(file->second);
  return true;
}

std::string TokenIn(const HttpExchange& http) {
  const std::string authorization = http.Header("Authorization");
  const auto [scheme, token] = Cut(authorization, ' ');
  const std::string own = http.Header("X-SLURM-USER-TOKEN");
  return own.empty() && token && EqualsIgnoreCase(scheme, "Bearer") ? std::string(Trim(*token)) : own;
}

class Site {
 public:
  Site(WebSetting setting, bool is_on_loopback)
      : setting_(std::move(setting)), tokens_(setting_.authority), is_on_loopback_(is_on_loopback) {}

  void Serve(HttpExchange& http) {
    SetGuards(http);
    if (SendPageFile(http)) return;
    const std::shared_ptr<const Config> config = setting_.config();
    WebCall call(http, config->cluster_name);
    const Route* route = FindRoute(call);
    if (route == nullptr) return;
    if (route->access == Route::Access::kOpen) return route->serve(call);

    const Result<SystemUser> user = SignIn(call, *route, *config);
    if (!user) {
      http.headers["WWW-Authenticate"] = "Bearer";
      return call.Fail(401, Refuse(Refusal::ACCESS_DENIED, user.error()));
    }
    const std::shared_ptr<void> turn = TakeTurn(user->uid);
    if (!turn) {
      return call.Fail(429, Refuse(Refusal::ASK_AGAIN, fmt::format("a user may have {} requests and streams at once",
                                                                   kMostRequestsOfAUser)));
    }
    pb::Credentials credentials;
    credentials.set_uid(user->uid);
    credentials.set_gid(user->gid);
    for (const gid_t group : GroupsOf(*user)) credentials.add_groups(group);
    const OwnConnections connections([&] { return setting_.connect(credentials); });
    call.SetUser(*user);
    route->serve(call);
  }

 private:
  // The Host header shows that it is not another site's page whose name has been pointed at this machine.
  bool IsForAnyLocalUser(const HttpExchange& http, const Route& route, const Config& config) const {
    const Result<Address> host = Address::Parse(http.Header("Host"), 0);
    return route.access == Route::Access::kLocal && is_on_loopback_ && config.private_data.empty() && host &&
           host->is_loopback();
  }

  Result<SystemUser> SignIn(WebCall& call, const Route& route, const Config& config) const {
    const HttpExchange& http = call.http;
    const auto find = [](const auto& who) -> Result<SystemUser> {
      if (std::optional<SystemUser> user = FindUser(who)) return *std::move(user);
      return Error{"the controller's host has no such user"};
    };
    const std::string token = TokenIn(http);
    if (token.empty() && IsForAnyLocalUser(http, route, config)) return find(geteuid());
    if (token.empty())
      return Error{"a token is needed", "give one from `scontrol token` in X-SLURM-USER-TOKEN, or as a bearer"};
    const WebTokens::Claims claims = TRY(tokens_.Check(token, Now()));
    call.signed_in_until = claims.expiry;
    const SystemUser holder = TRY(find(claims.user));
    const std::string named = http.Header("X-SLURM-USER-NAME");
    if (named.empty() || named == holder.name) return holder;
    if (holder.uid != 0 && holder.name != config.slurm_user && holder.uid != geteuid())
      return Error{"the token is another user's", "only that of root or SlurmUser may speak for others"};
    return find(named);
  }

  // Null if the user has too many.
  std::shared_ptr<void> TakeTurn(uid_t uid) {
    const std::lock_guard lock(mutex_);
    if (at_work_.count(uid) >= kMostRequestsOfAUser) return nullptr;
    return {this, [this, place = at_work_.insert(uid)](void*) {
              const std::lock_guard on_release(mutex_);
              at_work_.erase(place);
            }};
  }

  const WebSetting setting_;
  const WebTokens tokens_;
  const bool is_on_loopback_;
  std::mutex mutex_;
  std::multiset<uid_t> at_work_;
};

// Without files of the site's, the cluster's authority vouches for it, and is left where clients can read it.
Result<TlsFiles> CertificateFor(const std::string& host, const WebSetting& setting) {
  const HttpPolicy policy = setting.config()->http;
  if (!policy.certificate_file.empty())
    return TlsFiles{"", TRY(ReadFile(policy.certificate_file)), TRY(ReadFile(policy.key_file))};
  const std::string path = setting.run_folder + "/authority.pem";
  TRY(ReplaceFile(path, setting.authority.certificate(), 0644));
  chmod(path.c_str(), 0644);  // Whatever the umask.
  return MakeWebFiles(setting.authority, std::vector<std::string>{host, "localhost", "127.0.0.1"});
}

}  // namespace

Result<std::string> ServeWeb(WebSetting setting) {
  const HttpPolicy policy = setting.config()->http;
  if (policy.address && policy.address->empty()) return "";
  const Address address = *Address::Parse(policy.address.value_or("127.0.0.1"), kHttpPort);
  const std::string host = address.host == "0.0.0.0" || address.host == "::" ? HostName() : address.host;
  std::optional<TlsFiles> tls;
  if (!address.is_loopback() || !policy.certificate_file.empty()) tls = TRY(CertificateFor(host, setting));

  const auto serve = std::bind_front(&Site::Serve, std::make_shared<Site>(std::move(setting), address.is_loopback()));
  Result<std::uint16_t> port = ServeHttp(address, tls, serve);
  // No one asked for this port, so another program's having it, or a host without loopback, must not stop the cluster.
  if (!port && !policy.address) port = ServeHttp({address.host, 0}, tls, serve);
  if (!port && !policy.address) {
    spdlog::warn("{}", port.error().message);
    return "";
  }
  return (tls ? "https://" : "http://") + Address{host, TRY(std::move(port))}.ToString();
}

}  // namespace sluice
