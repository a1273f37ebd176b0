#include "net/certificates.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>

#include "model/hostlist.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/sockets.h"

namespace sluice {
namespace {

constexpr std::string_view kTokenPrefix = "sluice1";
constexpr std::string_view kUriPrefix = "sluice://";
constexpr std::string_view kGenerationPrefix = "sluice://generation/";
constexpr Seconds kBackdating = std::chrono::days{1};  // A node's clock may be behind.

struct Free {
  void operator()(BIO* bio) const { BIO_free_all(bio); }
  void operator()(EVP_MD_CTX* context) const { EVP_MD_CTX_free(context); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
  void operator()(SSL* connection) const { SSL_free(connection); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};
template <class T>
using Owned = std::unique_ptr<T, Free>;

template <class T>
T Must(T outcome) {
  if (!outcome) throw std::runtime_error(fmt::format("OpenSSL failed: {}", ERR_error_string(ERR_get_error(), nullptr)));
  return outcome;
}

template <class T>
Owned<T> FromPem(T* (*read)(BIO*, T**, pem_password_cb*, void*), const std::string& text) {
  const Owned<BIO> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  return Owned<T>(read(
      input.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr));
}

template <class Write>
std::string ToPem(Write write) {
  const Owned<BIO> output(BIO_new(BIO_s_mem()));
  Must(write(output.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(output.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string ToPem(X509* certificate) {
  return ToPem([&](BIO* output) { return PEM_write_bio_X509(output, certificate); });
}

using Extensions = std::initializer_list<std::pair<int, std::string>>;

// With no issuer, the certificate signs itself.
std::string Certify(const char* common_name, EVP_PKEY* subject_key, X509* issuer, EVP_PKEY* issuer_key,
                    Seconds lifetime, Extensions extensions) {
  const Owned<X509> certificate(Must(X509_new()));
  X509* made = certificate.get();
  if (issuer == nullptr) issuer = made;
  std::uint64_t serial = 0;
  Must(getentropy(&serial, sizeof serial) == 0);
  Must(X509_set_version(made, X509_VERSION_3));
  Must(ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial));
  Must(X509_time_adj_ex(X509_getm_notBefore(made), 0, -kBackdating.count(), nullptr));
  Must(X509_time_adj_ex(X509_getm_notAfter(made), 0, lifetime.count(), nullptr));
  Must(X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                  reinterpret_cast<const unsigned char*>(common_name), -1, -1, 0));
  Must(X509_set_issuer_name(made, X509_get_subject_name(issuer)));
  Must(X509_set_pubkey(made, subject_key));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION> extension(Must(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str())));
    Must(X509_add_ext(made, extension.get(), -1));
  }
  Must(X509_sign(made, issuer_key, EVP_sha256()));
  return ToPem(made);
}

std::string Issue(const pb::Authority& authority, const char* common_name, const std::string& public_key,
                  const std::string& name, const std::string& usage, Seconds lifetime = kLongestLifetime) {
  return Certify(
      common_name, Must(FromPem(PEM_read_bio_PUBKEY, public_key)).get(),
      Must(FromPem(PEM_read_bio_X509, authority.certificate())).get(),
      Must(FromPem(PEM_read_bio_PrivateKey, authority.private_key())).get(), lifetime,
      {{NID_basic_constraints, "critical,CA:FALSE"}, {NID_subject_alt_name, name}, {NID_ext_key_usage, usage}});
}

std::string_view RoleName(pb::Role role) { return role == pb::LOGIN ? "login" : "compute"; }

std::optional<pb::Role> ParseRole(std::string_view name) {
  for (const pb::Role role : {pb::COMPUTE, pb::LOGIN}) {
    if (name == RoleName(role)) return role;
  }
  return std::nullopt;
}

// `address` is as gRPC takes it: HOST:PORT or unix:PATH.
Owned<BIO> Connect(std::string_view address) {
  constexpr std::chrono::seconds kPatience{10};
  Owned<BIO> transport;
  if (Consume(address, "unix:")) {
    if (Fd socket = ConnectTo(std::string(address))) transport.reset(BIO_new_socket(socket.Release(), BIO_CLOSE));
  } else {
    transport.reset(BIO_new_connect(std::string(address).c_str()));
    if (BIO_do_connect(transport.get()) <= 0) transport.reset();
  }
  if (transport) SetPatience(static_cast<int>(BIO_get_fd(transport.get(), nullptr)), kPatience);
  return transport;
}

// The key also signs certificates, which can never start like this.
std::string ToBeSigned(std::string_view bytes) { return std::string("sluice step credential\n").append(bytes); }

const unsigned char* Unsigned(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

}  // namespace

std::optional<NodeIdentity> IdentityIn(const X509& certificate) {
  const Owned<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::optional<NodeIdentity> identity;
  std::uint32_t generation = 0;
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const GENERAL_NAME* stated = sk_GENERAL_NAME_value(names.get(), index);
    if (stated->type != GEN_URI) continue;
    const ASN1_STRING* text = stated->d.uniformResourceIdentifier;
    std::string_view uri(reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
                         static_cast<std::size_t>(ASN1_STRING_length(text)));
    if (Consume(uri, kGenerationPrefix)) generation = ParseNumber<std::uint32_t>(uri).value_or(0);
    if (!Consume(uri, kUriPrefix)) continue;
    const auto [role_name, name] = Cut(uri, '/');
    if (const std::optional<pb::Role> role = ParseRole(role_name); role && name && IsNodeName(*name))
      identity = {*role, std::string(*name)};
  }
  if (identity) identity->generation = generation;
  return identity;
}

Interval LifeOf(const std::string& certificate) {
  const Owned<X509> parsed = Must(FromPem(PEM_read_bio_X509, certificate));
  const auto time_of = [](const ASN1_TIME* stated) {
    std::tm parts{};
    Must(ASN1_TIME_to_tm(stated, &parts));
    return FromUnix(timegm(&parts));
  };
  return {time_of(X509_get0_notBefore(parsed.get())) + kBackdating, time_of(X509_get0_notAfter(parsed.get()))};
}

Result<NodeIdentity> IdentityIn(const std::string& certificate) {
  const Owned<X509> parsed = FromPem(PEM_read_bio_X509, certificate);
  if (!parsed) return Error{"it is not a certificate"};
  if (std::optional<NodeIdentity> identity = IdentityIn(*parsed)) return *std::move(identity);
  return Error{"it is not a Sluice node's certificate"};
}

std::string Sha256(std::string_view bytes) {
  static const EVP_MD* const kAlgorithm = Must(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  Must(EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr, kAlgorithm,
                  nullptr));
  return digest;
}

std::string MakePrivateKey() {
  const Owned<EVP_PKEY> key(Must(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")));
  return ToPem(
      [&](BIO* output) { return PEM_write_bio_PrivateKey(output, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string PublicKeyOf(const std::string& private_key) {
  const Owned<EVP_PKEY> key = Must(FromPem(PEM_read_bio_PrivateKey, private_key));
  return ToPem([&](BIO* output) { return PEM_write_bio_PUBKEY(output, key.get()); });
}

pb::Authority MakeAuthority() {
  pb::Authority authority;
  authority.set_private_key(MakePrivateKey());
  const Owned<EVP_PKEY> key = Must(FromPem(PEM_read_bio_PrivateKey, authority.private_key()));
  authority.set_certificate(
      Certify("Sluice authority", key.get(), nullptr, key.get(), kLongestLifetime,
              {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}}));
  return authority;
}

TlsFiles MakeControllerFiles(const pb::Authority& authority) {
  TlsFiles files{.authority = authority.certificate(), .certificate = {}, .private_key = MakePrivateKey()};
  // The authority goes in the chain, for nodes that know only its fingerprint.
  files.certificate = Issue(authority, "Sluice controller", PublicKeyOf(files.private_key),
                            fmt::format("DNS:{}", kControllerName), "serverAuth") +
                      authority.certificate();
  return files;
}

bool IsPublicKey(const std::string& text) { return text.size() < 4 * kKiB && FromPem(PEM_read_bio_PUBKEY, text); }

std::string CertifyNode(const pb::Authority& authority, const NodeIdentity& identity, const std::string& public_key,
                        Seconds lifetime) {
  return Issue(authority, "Sluice node", public_key,
               fmt::format("URI:{}{}/{},URI:{}{},DNS:{}", kUriPrefix, RoleName(identity.role), identity.name,
                           kGenerationPrefix, identity.generation, ServerNameOf(identity.name)),
               "clientAuth,serverAuth", lifetime);
}

TlsFiles MakeWebFiles(const pb::Authority& authority, std::span<const std::string> hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const bool is_numeric = Contains(host, ':') || host.find_first_not_of("0123456789.") == std::string::npos;
    names.push_back((is_numeric ? "IP:" : "DNS:") + host);
  }
  TlsFiles files{.authority = authority.certificate(), .certificate = {}, .private_key = MakePrivateKey()};
  files.certificate = Issue(authority, "Sluice web", PublicKeyOf(files.private_key), Join(names), "serverAuth");
  return files;
}

Signer::Signer(const std::string& private_key) : key_(Must(FromPem(PEM_read_bio_PrivateKey, private_key))) {}

std::string Signer::Sign(std::string_view bytes) const {
  const std::string text = ToBeSigned(bytes);
  const Owned<EVP_MD_CTX> context(Must(EVP_MD_CTX_new()));
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key_.get()));
  std::string signature(size, '\0');
  Must(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1);
  Must(EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size, Unsigned(text),
                      text.size()) == 1);
  return signature.substr(0, size);
}

Verifier::Verifier(const std::string& certificate)
    : key_(Must(X509_get_pubkey(Must(FromPem(PEM_read_bio_X509, certificate)).get())), Free{}) {}

bool Verifier::Verify(std::string_view bytes, std::string_view signature) const {
  const std::string text = ToBeSigned(bytes);
  const Owned<EVP_MD_CTX> context(Must(EVP_MD_CTX_new()));
  Must(EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1);
  const bool genuine =
      EVP_DigestVerify(context.get(), Unsigned(signature), signature.size(), Unsigned(text), text.size()) == 1;
  ERR_clear_error();
  return genuine;
}

Result<Token> Token::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(Trim(text), '.');
  const std::optional<pb::Role> role =
      parts.size() == 4 && parts[0] == kTokenPrefix ? ParseRole(parts[1]) : std::nullopt;
  if (!role) return Error{"that is not a join token", "`sluice token` on the head node makes one"};
  return Token{*role, std::string(parts[2]), std::string(parts[3])};
}

std::string Token::ToString() const {
  return fmt::format("{}.{}.{}.{}", kTokenPrefix, RoleName(role), fingerprint, secret);
}

std::string FingerprintOf(const std::string& certificate) { return Hex(Sha256(certificate)); }

Result<std::optional<std::string>> FetchAuthority(const std::string& address, const std::string& fingerprint) {
  Owned<BIO> transport = Connect(address);
  if (!transport) return std::nullopt;
  const Owned<SSL_CTX> context(Must(SSL_CTX_new(TLS_client_method())));
  const Owned<SSL> connection(Must(SSL_new(context.get())));
  SSL_set_bio(connection.get(), transport.get(), transport.get());
  std::ignore = transport.release();
  if (SSL_connect(connection.get()) != 1) return std::nullopt;
  const STACK_OF(X509)* chain = SSL_get_peer_cert_chain(connection.get());
  for (int index = 0; index < sk_X509_num(chain); ++index) {
    std::string certificate = ToPem(sk_X509_value(chain, index));
    if (FingerprintOf(certificate) == fingerprint) return certificate;
  }
  return Error{fmt::format("the controller at {} is not the one that made this token", address),
               "check the address, or make a new token there"};
}

}  // namespace sluice
