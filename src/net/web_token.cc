#include "net/web_token.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <nlohmann/json.hpp>

#include "model/text.h"

namespace sluice {
namespace {

std::string Hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr)
    throw std::runtime_error("OpenSSL cannot sign");
  return digest;
}

}  // namespace

WebTokens::WebTokens(const pb::Authority& authority) : key_(Hmac(authority.private_key(), "sluice web token")) {}

std::string WebTokens::Make(const std::string& user, Time now, Seconds lifetime) const {
  const nlohmann::json claims = {{"exp", ToUnix(now + lifetime)}, {"iat", ToUnix(now)}, {"sun", user}};
  const std::string stated =
      absl::WebSafeBase64Escape(R"({"alg":"HS256","typ":"JWT"})") + "." +
      absl::WebSafeBase64Escape(claims.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  return stated + "." + absl::WebSafeBase64Escape(Hmac(key_, stated));
}

// Nothing of a token is read before its signature is found good, and its header has no say in how.
Result<WebTokens::Claims> WebTokens::Check(std::string_view token, Time now) const {
  const Error forged{"the token is not from this cluster", "`scontrol token` makes one"};
  const std::vector<std::string_view> parts = Split(token, '.');
  if (parts.size() != 3) return forged;
  const std::string signature = absl::WebSafeBase64Escape(Hmac(key_, token.substr(0, token.rfind('.'))));
  std::string text;
  if (parts[2].size() != signature.size() || CRYPTO_memcmp(parts[2].data(), signature.data(), signature.size()) != 0 ||
      !absl::WebSafeBase64Unescape(std::string(parts[1]), &text))
    return forged;
  const nlohmann::json claims = nlohmann::json::parse(text);
  const Time expiry = FromUnix(claims.at("exp").get<std::int64_t>());
  if (expiry <= now) return Error{"the token has expired", forged.hint};
  return Claims{claims.at("sun").get<std::string>(), expiry};
}

}  // namespace sluice
