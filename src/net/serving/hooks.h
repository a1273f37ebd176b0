#pragma once

#include <nghttp2/nghttp2.h>

#include "net/serving/connection.h"

namespace sluice {

// The last argument of each is the connection.
struct Connection::Hooks {
  static int OnHeader(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
                      std::size_t name_length, const std::uint8_t* value, std::size_t value_length, std::uint8_t flags,
                      void* self);
  static int OnData(nghttp2_session* session, std::uint8_t flags, CallId id, const std::uint8_t* data,
                    std::size_t length, void* self);
  static int OnFrameReceived(nghttp2_session* session, const nghttp2_frame* frame, void* self);
  static ssize_t Supply(nghttp2_session* session, CallId id, std::uint8_t* buffer, std::size_t room,
                        std::uint32_t* flags, nghttp2_data_source* source, void* self);
  static int OnFrameSent(nghttp2_session* session, const nghttp2_frame* frame, void* self);
  static int OnClosed(nghttp2_session* session, CallId id, std::uint32_t error, void* self);
};

}  // namespace sluice
