#include "net/serving/tls_socket.h"

#include <openssl/err.h>

#include <utility>  // Boost 1.74 needs it, and does not include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/ssl/context.hpp>

namespace sluice {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

int ChooseHttp2(SSL* /*tls*/, const unsigned char** chosen, unsigned char* length, const unsigned char* offered,
                unsigned offered_length, void* /*unused*/) {
  static constexpr unsigned char kOurs[] = {2, 'h', '2'};
  const int found =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, kOurs, sizeof kOurs, offered, offered_length);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

Result<TlsContext> MakeTlsContext(const TlsFiles& files) {
  const auto owner = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  try {
    owner->add_certificate_authority(asio::buffer(files.authority));
    owner->use_certificate_chain(asio::buffer(files.certificate));
    owner->use_private_key(asio::buffer(files.private_key), asio::ssl::context::pem);
  } catch (const boost::system::system_error& failure) {
    return Error{std::string("its certificate or key cannot be used: ") + failure.what()};
  }
  SSL_CTX* context = owner->native_handle();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_alpn_select_cb(context, ChooseHttp2, nullptr);
  // No session is resumed, so each connection's certificate is checked anew.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  return TlsContext(owner, context);
}

// OpenSSL writes to the socket itself. Asio does the reading, since merely waiting through it costs a call to epoll.
struct TlsSocket::State {
  Descriptor descriptor;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls;
  std::vector<char> arriving;
  bool waits_to_write = false;
};

TlsSocket::TlsSocket(std::shared_ptr<State> state) : state_(std::move(state)) {}

TlsSocket::~TlsSocket() {
  boost::system::error_code ignored;
  state_->descriptor.close(ignored);
}

std::unique_ptr<TlsSocket> TlsSocket::Accept(Loop& loop, const TlsContext& context, Fd connection,
                                             std::size_t bytes_in_a_read) {
  auto state = std::make_shared<State>(
      State{Descriptor(loop.context()), {SSL_new(context.get()), SSL_free}, std::vector<char>(bytes_in_a_read)});
  SSL* tls = state->tls.get();
  if (tls == nullptr) return nullptr;
  SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new_socket(connection.get(), BIO_NOCLOSE));
  boost::system::error_code error;
  if (SSL_get_rbio(tls) == nullptr || SSL_get_wbio(tls) == nullptr || state->descriptor.assign(connection.get(), error))
    return nullptr;
  connection.Release();
  SSL_set_accept_state(tls);
  return std::unique_ptr<TlsSocket>(new TlsSocket(std::move(state)));
}

std::optional<std::size_t> TlsSocket::Outcome(int code, std::size_t bytes) {
  if (code == 1) return bytes;
  const int cause = SSL_get_error(state_->tls.get(), code);
  if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) return std::nullopt;
  state_->waits_to_write = cause == SSL_ERROR_WANT_WRITE;
  return 0;
}

// An error that is left on the thread's queue would be taken for this connection's.
std::optional<std::size_t> TlsSocket::Receive(std::span<char> buffer) {
  if (ERR_peek_error() != 0) ERR_clear_error();
  std::size_t received = 0;
  const int code = SSL_read_ex(state_->tls.get(), buffer.data(), buffer.size(), &received);
  return Outcome(code, received);
}

std::optional<std::size_t> TlsSocket::Send(std::string_view bytes) {
  if (ERR_peek_error() != 0) ERR_clear_error();
  std::size_t sent = 0;
  const int code = SSL_write_ex(state_->tls.get(), bytes.data(), bytes.size(), &sent);
  return Outcome(code, sent);
}

void TlsSocket::WhenReady(Task again) {
  auto resume = [state = state_, again = std::move(again)](boost::system::error_code error, std::size_t arrived = 0) {
    if (!state->descriptor.is_open()) return;
    BIO* input = SSL_get_rbio(state->tls.get());
    const int length = static_cast<int>(arrived);
    if (error || BIO_write(input, state->arriving.data(), length) != length) BIO_set_mem_eof_return(input, 0);
    again();
  };
  state_->waits_to_write ? state_->descriptor.async_wait(Descriptor::wait_write, std::move(resume))
                         : state_->descriptor.async_read_some(asio::buffer(state_->arriving), std::move(resume));
}

std::optional<NodeIdentity> TlsSocket::Peer() const {
  const X509* certificate = SSL_get0_peer_certificate(state_->tls.get());
  return certificate == nullptr ? std::nullopt : IdentityIn(*certificate);
}

std::optional<std::string_view> TlsSocket::FaultOfCertificate() const {
  const long result = SSL_get_verify_result(state_->tls.get());
  return result == X509_V_OK ? std::nullopt : std::optional(X509_verify_cert_error_string(result));
}

}  // namespace sluice
