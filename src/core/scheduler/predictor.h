// Guesses how long a job will run, from its owner's latest jobs. People ask for far more time than they use.
#pragma once

#include <deque>
#include <unordered_map>

#include "model/times.h"

namespace sluice {

class Predictor {
 public:
  void Learn(const std::string& user, TimeLimit limit, Seconds ran);
  // Never more than the limit, which is the guess for a user who has run nothing yet.
  Seconds Guess(const std::string& user, TimeLimit limit) const;

 private:
  struct Run {
    TimeLimit limit;
    Seconds length;
  };

  std::unordered_map<std::string, std::deque<Run>> runs_;  // The latest first.
};

}  // namespace sluice
