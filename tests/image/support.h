#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace heddle {

inline constexpr const char* kPtxHeader = ".version 9.0\n.target sm_86\n.address_size 64\n";

inline bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Whether `body` throws an Error with this status, whose message holds `part`.
template <typename Body>
testing::AssertionResult fails(Status status, std::string_view part, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.status() == status && holds(error.what(), part)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << static_cast<int>(error.status()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace heddle
