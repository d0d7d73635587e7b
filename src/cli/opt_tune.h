// `onnxc opt --tune`: has Python time the alternatives and write the file of choices that opt then applies.
#pragma once

#include "cli/options.h"

namespace onnxc::cli {

constexpr Flag kTuneFlag{"--tune", "",
                         "time alternative forms on --data, keep the fastest, and write OUT.choices.json"};
constexpr Flag kTuneSecondsFlag{"--tune-seconds", "N", "for --tune: start no trial after this long", FlagType::number,
                                "120"};
constexpr Flag kTuneThreadsFlag{"--threads", "N", "for --tune: as many as the model will run on", FlagType::integer,
                                "1"};

// Throws if the flags do not go together.
bool wants_tuning(const Arguments& arguments);
// Returns the path of the file of choices.
std::string tune_for(const Arguments& arguments, const Output& output);

}  // namespace onnxc::cli
