#include "unwinders/walker/report.h"

#include "disasm/support/text.h"
#include "unwinders/walker/crash_summary.h"
#include "unwinders/walker/process_code.h"
#include "unwinders/walker/walker.h"

#include <llvm/Support/Format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

namespace clew {
namespace {

constexpr int schemaVersion = 1;

llvm::StringRef keyword(Method method) {
  static constexpr std::array words{"registers", "eh-frame",      "debug-frame",  "arm-exidx",
                                    "recovered", "memory",        "signal-frame", "call",
                                    "pdata",     "frame-pointer", "scan",         "exception-frame",
                                    "record"};
  return words.at(static_cast<std::size_t>(method));
}

llvm::StringRef keyword(LoadedModule::State state) {
  static constexpr std::array words{"found", "in-memory", "missing", "mismatched"};
  return words.at(static_cast<std::size_t>(state));
}

Backtrace stackOf(const StoppedThread &thread, const Process &process, ProcessCode &code,
                  const ReportOptions &options) {
  return options.recorded ? *options.recorded
                          : walk(process, code, thread.registers, options.scan,
                                 options.showsRegisters, thread.readSystem);
}

std::string nameOfSkipped(const StackFrame &frame, ProcessCode &code) {
  const std::string &name = code.placeOf(*frame.skipped).source.function;
  return name.empty() ? hex(*frame.skipped) : name;
}

class TextReport {
public:
  TextReport(const Process &process, ProcessCode &code, llvm::raw_ostream &out)
      : process(process), code(code), out(out) {}

  void write(const ReportOptions &options) {
    if (!process.commandLine.empty())
      out << "Command: " << printable(process.commandLine) << "\n";
    for (const std::string &cause : process.causes)
      out << "Cause: " << printable(cause) << ".\n";
    for (const StoppedThread &stopped : process.threads)
      thread(stopped, stackOf(stopped, process, code, options));
  }

private:
  void thread(const StoppedThread &stopped, const Backtrace &stack) {
    const Architecture &abi = process.architecture;
    const bool isFirst = &stopped == process.threads.data();
    if (isFirst && (stopped.signal != 0 || stopped.exceptionCode))
      out << "Signature: " << signatureOf(stopped, stack, process, code) << "\n";
    out << (isFirst ? "" : "\n") << "Thread " << stopped.id;
    if (!stopped.name.empty())
      out << " \"" << printable(stopped.name) << "\"";
    if (const llvm::StringRef name = nameOfSignal(stopped, abi); !name.empty())
      out << ", " << name;
    else if (stopped.signal != 0)
      out << ", signal " << stopped.signal;
    if (const llvm::StringRef name = nameOfSignalCode(stopped, abi); !name.empty())
      out << " (" << name << ")";
    if (stopped.exceptionCode)
      out << ", exception " << hex(*stopped.exceptionCode);
    if (const std::optional<Address> address = faultAddressOf(stopped, abi))
      out << " at address " << hex(*address);
    out << "\n";
    std::size_t index = 0;
    for (; index < stack.frames.size() && !stack.frames[index].isGuess; ++index)
      frame(index, stack.frames[index]);
    out << "  End: " << printable(stack.ending.message) << ".\n";
    for (; index < stack.frames.size(); ++index)
      frame(index, stack.frames[index]);
  }

  void frame(std::size_t index, const StackFrame &frame) {
    if (frame.skipped)
      out << "      by a tail call from " << printable(nameOfSkipped(frame, code)) << "\n";
    const CodePlace &place = code.placeOf(frame.inside());
    out << "  " << llvm::left_justify("#" + std::to_string(index), 3) << " "
        << llvm::format_hex(frame.pc, 2 + (2 * process.architecture.pointerSize));
    using llvm::sys::path::Style;
    const Style style = process.isWindows ? Style::windows : Style::posix;
    if (const LoadedModule *module = process.moduleAt(frame.inside()))
      out << " " << printable(llvm::sys::path::filename(module->name, style)) << "+"
          << hex(process.wrapped(frame.pc - module->bias));
    if (place.functionStart)
      out << " " << printable(place.source.function) << " + " << frame.pc - *place.functionStart;
    if (frame.isSignalTrampoline)
      out << (process.architecture.microcontroller ? " <exception>" : " <signal handler called>");
    position(place.source);
    out << " [" << (frame.isGuess ? "guess: " : "") << keyword(frame.foundBy) << "]";
    // The other inferences have labels of their own.
    if (isInferred(frame.basis) && frame.foundBy != Method::FramePointer &&
        frame.foundBy != Method::Scan)
      out << " (inferred: " << keyword(frame.basis) << ")";
    out << "\n";
    for (const SourceLine &call : llvm::reverse(place.inlined)) {
      out << "        in inlined " << (call.function.empty() ? "code" : printable(call.function));
      position(call);
      out << "\n";
    }
    constexpr std::size_t perLine = 4;
    for (const auto [column, each] : llvm::enumerate(frame.registers))
      out << (column % perLine == 0 ? "     " : "") << " "
          << llvm::right_justify(process.architecture.registers[each.first].name, 4) << "="
          << llvm::format_hex(each.second, 2 + (2 * process.architecture.pointerSize))
          << ((column + 1) % perLine == 0 || column + 1 == frame.registers.size() ? "\n" : "");
  }

  void position(const SourceLine &source) {
    if (source.line != 0)
      out << " at " << printable(source.file) << ":" << source.line;
  }

  const Process &process;
  ProcessCode &code;
  llvm::raw_ostream &out;
};

class JsonReport {
public:
  JsonReport(const Process &process, ProcessCode &code, llvm::raw_ostream &out)
      : process(process), code(code), json(out) {}

  void write(const ReportOptions &options) {
    json.object([&] {
      json.attribute("version", schemaVersion);
      text("cpu", process.architecture.name);
      std::string signature;
      list("threads", process.threads, [&](const StoppedThread &stopped) {
        const Backtrace stack = stackOf(stopped, process, code, options);
        if (signature.empty())
          signature = signatureOf(stopped, stack, process, code);
        thread(stopped, stack);
      });
      list("modules", process.modules, [&](const LoadedModule &each) { module(each); });
      std::vector<std::string> warnings = process.warnings;
      llvm::append_range(warnings, code.warnings());
      list("warnings", warnings, [&](const std::string &warning) { text("message", warning); });
      if (!process.causes.empty())
        list("causes", process.causes, [&](const std::string &cause) { text("message", cause); });
      text("command_line", process.commandLine);
      text("signature", signature);
      text("source", options.source);
    });
  }

private:
  void thread(const StoppedThread &stopped, const Backtrace &stack) {
    json.attribute("id", stopped.id);
    if (stopped.signal != 0)
      json.attribute("signal", stopped.signal);
    if (stopped.exceptionCode)
      text("exception", hex(*stopped.exceptionCode));
    list("frames", stack.frames, [&](const StackFrame &each) { frame(each); });
    json.attributeObject("end", [&] {
      text("reason", stack.ending.keyword);
      text("message", stack.ending.message);
    });
    text("name", stopped.name);
    text("signal_name", nameOfSignal(stopped, process.architecture));
    if (stopped.signalCode)
      json.attribute("signal_code", *stopped.signalCode);
    text("signal_code_name", nameOfSignalCode(stopped, process.architecture));
    if (const std::optional<Address> address = faultAddressOf(stopped, process.architecture))
      text("fault_address", hex(*address));
  }

  void frame(const StackFrame &frame) {
    text("pc", hex(frame.pc));
    if (frame.sp)
      text("sp", hex(*frame.sp));
    text("found_by", keyword(frame.foundBy));
    text("basis", isInferred(frame.basis) ? "inferred" : keyword(frame.basis));
    if (isInferred(frame.basis))
      text("inferred_from", keyword(frame.basis));
    json.attribute("guess", frame.isGuess);
    json.attribute("after_call", frame.isReturnAddress);
    json.attribute("signal_trampoline", frame.isSignalTrampoline);
    if (const LoadedModule *module = process.moduleAt(frame.inside())) {
      text("module", module->name);
      text("offset", hex(process.wrapped(frame.pc - module->bias)));
    }
    const CodePlace &place = code.placeOf(frame.inside());
    source(place.source);
    if (place.functionStart)
      text("function_offset", hex(frame.pc - *place.functionStart));
    if (frame.skipped)
      text("skipped", nameOfSkipped(frame, code));
    if (!place.inlined.empty())
      list("inlined", place.inlined, [&](const SourceLine &call) { source(call); });
    if (!frame.registers.empty())
      json.attributeObject("registers", [&] {
        for (const auto &[reg, value] : frame.registers)
          text(process.architecture.registers[reg].name, hex(value));
      });
  }

  void source(const SourceLine &line) {
    text("function", line.function);
    if (line.line != 0) {
      text("file", line.file);
      json.attribute("line", line.line);
    }
  }

  void module(const LoadedModule &loaded) {
    text("name", loaded.name);
    text("state", keyword(loaded.state));
    text("start", hex(loaded.range.start));
    text("end", hex(loaded.range.end));
    text("bias", hex(loaded.bias));
    text("build_id", llvm::toHex(loaded.buildId, /*LowerCase=*/true));
    text("path", loaded.path);
    text("debug_path", loaded.debugPath);
  }

  void list(llvm::StringRef key, const auto &items, const auto &writeFields) {
    json.attributeArray(key, [&] {
      for (const auto &item : items)
        json.object([&] { writeFields(item); });
    });
  }

  void text(llvm::StringRef key, llvm::StringRef value) {
    if (!value.empty())
      json.attribute(key, llvm::json::isUTF8(value) ? value.str() : llvm::json::fixUTF8(value));
  }

  const Process &process;
  ProcessCode &code;
  llvm::json::OStream json;
};

} // namespace

void printBacktraces(const Process &process, const ReportOptions &options, llvm::raw_ostream &out) {
  std::ranges::for_each(process.warnings, options.warn);
  ProcessCode code(process);
  if (options.asJson) {
    JsonReport(process, code, out).write(options);
    out << "\n";
  } else {
    TextReport(process, code, out).write(options);
  }
  // Both may go to one place, where a warning must not split a line.
  out.flush();
  std::ranges::for_each(code.warnings(), options.warn);
}

} // namespace clew
