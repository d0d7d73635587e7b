// onnxc completion. The scripts read the subcommands and flags from --help, so they never go stale.
#include "cli/command.h"
#include "cli/console.h"
#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

constexpr std::string_view kBashCompletion = R"sh(_onnxc() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if [ "$COMP_CWORD" -eq 1 ]; then
    choices="$(onnxc --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p') --help --version"
  elif [[ $word == -* ]]; then
    choices=$(onnxc "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-[a-z][^,]*, \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _onnxc onnxc
)sh";

constexpr std::string_view kZshPreamble =
    "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n";

constexpr std::string_view kFishCompletion = R"sh(function __onnxc_flags
  onnxc (commandline -opc)[2] --help 2>/dev/null | string replace -rf '^  (?:-[a-z][^,]*, )?(--[a-z0-9-]+).*' '$1'
end
complete -c onnxc -n __fish_use_subcommand -f -a '(onnxc --help | string replace -rf "^  ([a-z]+)  +" "\$1\t")'
complete -c onnxc -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -f -a '(__onnxc_flags)'
)sh";

int run_completion(const Arguments& arguments) {
  const std::string& shell = arguments.operand(0);
  if (shell != "bash" && shell != "zsh" && shell != "fish") {
    throw UsageError(core::cat("SHELL must be bash, zsh or fish, not ", core::quote(shell)));
  }
  print_out(core::cat(shell == "zsh" ? kZshPreamble : "", shell == "fish" ? kFishCompletion : kBashCompletion));
  return kSuccess;
}

}  // namespace

Command completion_command() {
  return {
      .name = "completion",
      .summary = "print the script that completes onnxc's words in bash, zsh or fish",
      .operands = "SHELL",
      .examples = {"source <(onnxc completion bash)", "onnxc completion fish | source"},
      .run = run_completion,
  };
}

}  // namespace onnxc::cli
