// How long analyses tell a front end how far they are, and learn that the user has had enough.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace clew {

/// The error of an analysis that a ProgressWatch called off.
inline constexpr const char *interruption =
    "the analysis was interrupted; 'clew on' starts it again";

/// While one lasts, it hears of the analyses that its own thread starts, however deep in a cache or
/// a walker that happens. Those that are soon over say nothing.
class ProgressWatch {
public:
  /// Gets the percentage that is done, and 100 at the end. Returns whether to go on.
  using Listener = std::function<bool(unsigned)>;

  explicit ProgressWatch(Listener listener,
                         std::chrono::milliseconds silence = std::chrono::milliseconds(300));
  ProgressWatch(const ProgressWatch &) = delete;
  ProgressWatch &operator=(const ProgressWatch &) = delete;
  ~ProgressWatch();

  /// Those of this thread's innermost watch, for one that passes on what it hears.
  static Listener current();
  static std::chrono::milliseconds currentSilence();
  /// A Listener that draws one line on standard error, if that is a terminal, and erases it at the
  /// end.
  static bool drawOnTerminal(unsigned percent);

private:
  friend class Progress;

  Listener listener;
  std::chrono::milliseconds silence;
  ProgressWatch *outer;
};

/// One analysis's side of it.
class Progress {
public:
  explicit Progress(std::uint64_t total);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  /// On any thread.
  void add(std::uint64_t amount) { done += amount; }
  bool isInterrupted() const { return interrupted; }
  /// On the thread that made it, often.
  void report();

private:
  using Clock = std::chrono::steady_clock;

  const std::uint64_t total;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<bool> interrupted = false;
  bool hasReported = false;
  Clock::time_point nextReport = Clock::now();
};

} // namespace clew
