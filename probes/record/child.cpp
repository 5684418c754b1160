#include "probes/record/child.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <system_error>

#include "support/error.h"
#include "support/text.h"

namespace scalescope::record {
namespace {

constexpr std::array passed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A terminal sends Ctrl-C to its whole foreground group, so the child has it already. Its hang-up goes
/// only to the leader of the session.
bool reached_child_too(const siginfo_t& signal) {
  return signal.si_code == SI_KERNEL && (signal.si_signo != SIGHUP || getsid(0) != getpid());
}

}  // namespace

Child::Child(std::vector<std::string> command, std::vector<std::string> environment) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the exit status is thrown away.
  sigemptyset(&watched_);
  sigaddset(&watched_, SIGCHLD);
  for (const int signal : passed_signals) sigaddset(&watched_, signal);
  pthread_sigmask(SIG_BLOCK, &watched_, &former_mask_);

  sigset_t ignored_by_main;
  sigemptyset(&ignored_by_main);
  sigaddset(&ignored_by_main, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &former_mask_);
  posix_spawnattr_setsigdefault(&attributes, &ignored_by_main);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int code = posix_spawnp(&process_, command.front().c_str(), nullptr, &attributes,
                                pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  if (code == 0) return;
  pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
  throw InputError(
      fmt::format("cannot run {}: {}", quote(command.front()), std::generic_category().message(code)));
}

/// A signal that ended the child and is still pending here must not cost the report.
Child::~Child() {
  const timespec no_wait{};
  while (sigtimedwait(&watched_, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

std::optional<Ending> Child::wait_for(std::chrono::milliseconds timeout) {
  const timespec limit{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000};
  siginfo_t signal{};
  if (sigtimedwait(&watched_, &signal, &limit) > 0 && signal.si_signo != SIGCHLD &&
      !reached_child_too(signal))
    kill(process_, signal.si_signo);
  int status = 0;
  if (waitpid(process_, &status, WNOHANG) != process_) return std::nullopt;
  if (WIFSIGNALED(status)) return Ending{.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return Ending{.status = WEXITSTATUS(status)};
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace scalescope::record
