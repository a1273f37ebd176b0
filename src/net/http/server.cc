#include "net/http/server.h"

#include <spdlog/spdlog.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/ssl.hpp>
#include <mutex>
#include <thread>

#include <set>
#include "model/limits.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

constexpr Seconds kPatienceForAHeader{10};  // Also for the handshake, and between requests.
constexpr Seconds kPatienceForABody{30};    // Also for each piece of a response to be taken.
constexpr std::uint32_t kMaxHeaderBytes = 16 * kKiB;

std::string Unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

void ReadTarget(std::string_view target, HttpExchange& exchange) {
  const auto [path, query] = Cut(target, '?');
  for (const std::string_view segment : Split(path, '/')) {
    if (!segment.empty()) exchange.path.push_back(Unescaped(segment));
  }
  const std::string pairs = ReplaceAll(query.value_or(""), "+", " ");
  for (const std::string_view pair : Split(pairs, '&')) {
    const auto [name, value] = Cut(pair, '=');
    if (!name.empty()) exchange.query.emplace(Unescaped(name), Unescaped(value.value_or("true")));
  }
}

// Beast has time-outs only for asynchronous calls, so each is started and then waited for.
class Connection {
 public:
  using Parser = http::request_parser<http::string_body>;

  tcp::socket& socket() { return plain_.socket(); }

  bool Secure(asio::ssl::context& tls) {
    secure_.emplace(plain_, tls);
    return !Await(kPatienceForAHeader,
                  [&](auto done) { secure_->async_handshake(asio::ssl::stream_base::server, done); });
  }
  beast::error_code ReadHeader(Parser& parser) {
    return OnStream(kPatienceForAHeader,
                    [&](auto& stream, auto done) { http::async_read_header(stream, buffer_, parser, done); });
  }
  beast::error_code ReadRest(Parser& parser) {
    return OnStream(kPatienceForABody,
                    [&](auto& stream, auto done) { http::async_read(stream, buffer_, parser, done); });
  }
  void Send(std::string_view bytes) {
    if (OnStream(kPatienceForABody,
                 [&](auto& stream, auto done) { asio::async_write(stream, asio::buffer(bytes), done); }))
      throw ClientGone();
  }

  // Closing on bytes that are unread would reset the connection, and the client might never see its answer.
  void Linger() {
    beast::error_code ignored;
    socket().shutdown(tcp::socket::shutdown_send, ignored);
    std::array<char, 16 * kKiB> dropped{};
    const auto deadline = std::chrono::steady_clock::now() + Seconds{1};
    while (std::chrono::steady_clock::now() < deadline &&
           !Await(Seconds{1}, [&](auto done) { plain_.async_read_some(asio::buffer(dropped), done); })) {
    }
  }

 private:
  // One type for every call, or each would have Beast compiled anew.
  struct Done {
    void operator()(beast::error_code error, std::size_t /*bytes*/ = 0) const { *result = error; }
    beast::error_code* result;
  };

  template <class Start>
  beast::error_code Await(Seconds patience, Start start) {
    beast::error_code result;
    plain_.expires_after(patience);
    start(Done{&result});
    context_.restart();
    context_.run();
    return result;
  }
  template <class Start>
  beast::error_code OnStream(Seconds patience, Start start) {
    return Await(patience, [&](Done done) { secure_ ? start(*secure_, done) : start(plain_, done); });
  }

  asio::io_context context_{1};
  beast::tcp_stream plain_{context_};
  std::optional<asio::ssl::stream<beast::tcp_stream&>> secure_;
  beast::flat_buffer buffer_{kMiB};
};

class Exchange : public HttpExchange {
 public:
  explicit Exchange(Connection& connection) : connection_(connection) {
    parser_.header_limit(kMaxHeaderBytes);
    parser_.body_limit(kMaxMessageBytes);
  }

  // Returns whether the connection is good for another.
  bool Carry(const std::function<void(HttpExchange&)>& handle) {
    const beast::error_code error = connection_.ReadHeader(parser_);
    if (error && (error == http::error::end_of_stream ||
                  error.category() != make_error_code(http::error::bad_method).category()))
      throw ClientGone();
    if (error) {
      status = error == http::error::header_limit ? 431 : error == http::error::body_limit ? 413 : 400;
      headers["Content-Type"] = "text/plain";
      Write(error.message() + "\n");
    } else {
      const auto& request = parser_.get();
      method = std::string(request.method_string());
      ReadTarget({request.target().data(), request.target().size()}, *this);
      is_chunked_ = request.version() >= 11;
      handle(*this);
    }
    const bool goes_on = !error && parser_.is_done() && parser_.keep_alive() && is_chunked_;
    Finish(goes_on);
    return goes_on;
  }

  std::string Header(std::string_view name) const override {
    return std::string(parser_.get()[beast::string_view(name.data(), name.size())]);
  }

  std::optional<std::string> ReadBody() override {
    if (EqualsIgnoreCase(Header("Expect"), "100-continue")) connection_.Send("HTTP/1.1 100 Continue\r\n\r\n");
    const beast::error_code error = parser_.is_done() ? beast::error_code() : connection_.ReadRest(parser_);
    if (error == http::error::body_limit) return std::nullopt;
    if (error) throw ClientGone();
    return std::move(parser_.get().body());
  }

  void Flush() override {
    if (!has_begun_ && is_chunked_) headers["Transfer-Encoding"] = "chunked";
    std::string bytes = std::exchange(has_begun_, true) ? "" : Head();
    if (!unsent_.empty()) bytes += is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", unsent_.size(), unsent_) : unsent_;
    unsent_.clear();
    connection_.Send(bytes);
  }

 private:
  std::string Head() const {
    std::string head =
        fmt::format("HTTP/1.1 {} {}\r\n", status, std::string(http::obsolete_reason(http::int_to_status(status))));
    for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
    return head + "\r\n";
  }

  void Finish(bool goes_on) {
    if (has_begun_) {
      Flush();
      return connection_.Send(is_chunked_ ? "0\r\n\r\n" : "");
    }
    headers["Content-Length"] = std::to_string(unsent_.size());
    if (!goes_on) headers["Connection"] = "close";
    connection_.Send(method == "HEAD" ? Head() : Head() + unsent_);
  }

  Connection& connection_;
  Connection::Parser parser_;
  bool is_chunked_ = false;
  bool has_begun_ = false;
};

class Listener {
 public:
  explicit Listener(std::function<void(HttpExchange&)> handle) : handle_(std::move(handle)) {}

  std::uint16_t Open(const Address& address, const std::optional<TlsFiles>& tls) {
    if (tls) {
      tls_.emplace(asio::ssl::context::tls_server);
      SSL_CTX_set_min_proto_version(tls_->native_handle(), TLS1_2_VERSION);
      tls_->use_certificate_chain(asio::buffer(tls->certificate));
      tls_->use_private_key(asio::buffer(tls->private_key), asio::ssl::context::pem);
    }
    const auto places =
        tcp::resolver(context_).resolve(address.host, std::to_string(address.port), tcp::resolver::passive);
    acceptor_.emplace(context_, places.begin()->endpoint());
    return acceptor_->local_endpoint().port();
  }

  [[noreturn]] void Run() {
    GiveWayToOtherThreads();
    while (true) {
      try {
        AcceptOne();
      } catch (const std::exception& failure) {
        spdlog::warn("cannot accept an HTTP connection: {}", failure.what());
        std::this_thread::sleep_for(Seconds{1});
      }
    }
  }

 private:
  void AcceptOne() {
    auto connection = std::make_unique<Connection>();
    tcp::endpoint peer;
    beast::error_code aborted;
    acceptor_->accept(connection->socket(), peer);
    connection->socket().set_option(tcp::no_delay(true), aborted);
    const std::string host = peer.address().to_string();
    if (std::shared_ptr<void> place = TakePlace(host)) {
      std::thread([this, connection = std::move(connection), host, place = std::move(place)] {
        Serve(*connection, host);
      }).detach();
    }
  }

  // Null if there is none. It is given back when the result goes.
  std::shared_ptr<void> TakePlace(const std::string& host) {
    const std::lock_guard lock(mutex_);
    if (std::ssize(open_) >= kMaxHttpConnections ||
        std::cmp_greater_equal(open_.count(host), kMaxHttpConnectionsFromOneHost))
      return nullptr;
    return {this, [this, place = open_.insert(host)](void*) {
              const std::lock_guard on_release(mutex_);
              open_.erase(place);
            }};
  }

  void Serve(Connection& connection, const std::string& host) {
    try {
      if (tls_ && !connection.Secure(*tls_)) return;
      for (bool goes_on = true; goes_on;) {
        Exchange exchange(connection);
        exchange.peer = host;
        goes_on = exchange.Carry(handle_);
      }
      connection.Linger();
    } catch (const ClientGone&) {
      return;
    } catch (const std::exception& failure) {
      spdlog::error("an HTTP request has failed: {}", Printable(failure.what()));
    }
  }

  const std::function<void(HttpExchange&)> handle_;
  asio::io_context context_;
  std::optional<asio::ssl::context> tls_;
  std::optional<tcp::acceptor> acceptor_;
  std::mutex mutex_;
  std::multiset<std::string> open_;
};

}  // namespace

void HttpExchange::Write(std::string_view bytes) {
  constexpr std::size_t kMostUnsent = 256 * kKiB;
  unsent_ += bytes;
  if (unsent_.size() > kMostUnsent) Flush();
}

Result<std::uint16_t> ServeHttp(const Address& address, const std::optional<TlsFiles>& tls,
                                std::function<void(HttpExchange& exchange)> handle) {
  auto listener = std::make_unique<Listener>(std::move(handle));
  try {
    const std::uint16_t port = listener->Open(address, tls);
    std::thread([listener = std::move(listener)] { listener->Run(); }).detach();
    return port;
  } catch (const boost::system::system_error& failure) {
    return Error{fmt::format("cannot serve HTTP at {}: {}", address.ToString(), failure.what())};
  }
}

}  // namespace sluice
