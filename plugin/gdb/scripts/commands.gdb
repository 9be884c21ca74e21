# The `clew` commands.

define-prefix clew
define clew
  help clew
end
document clew
Commands for Clew, which proves missing unwind plans from machine code.
end

define clew status
  _clew_work follow 256 0
  _clew_work status 0 0
end
document clew status
Show where each module's unwind plans come from, and how much of its code they cover.
end

# _clew_evaluate REQUEST FRAMES EXPRESSION. `pipe` hides GDB's warning that the frame is not in C.
define _clew_evaluate
  _clew_save
  pipe with language c -- set $_clew_value = (unsigned long long) ($arg2) | cat >/dev/null
  _clew_restore
  eval "_clew_work $arg0 $arg1 %llu", $_clew_value
end

define _clew_explain
  _clew_evaluate explain 256 $arg0
end

define clew explain
  _clew_look 256
  if $argc > 3
    echo error: write the expression with fewer spaces\n
  else
    if $argc > 1
      if $argc > 2
        _clew_explain $arg0$arg1$arg2
      else
        _clew_explain $arg0$arg1
      end
    else
      if $argc
        _clew_explain $arg0
      else
        if $_thread
          eval "_clew_work explain-frame 256 %llu", $pc
        else
          echo error: there is no stopped process, so give an address\n
        end
      end
    end
  end
end
document clew explain
Show the unwind rule at an address and the instructions it follows from, or why there is none.
Usage: clew explain [--trace] [ADDRESS]
ADDRESS is a number, a function or an expression; the default is the selected frame.
end

# A script cannot compare words, so the option is a subcommand.
define-prefix clew explain
define clew explain --trace
  _clew_look 256
  if $argc > 1
    echo error: write the expression with no spaces\n
  else
    if $argc
      _clew_evaluate trace 256 $arg0
    else
      if $_thread
        eval "_clew_work trace-frame 256 %llu", $pc
      else
        echo error: there is no stopped process, so give an address\n
      end
    end
  end
end
document clew explain --trace
Also show which assumptions are tried, and why each is dropped.
end

# The user's words reach the worker in a file, so that no shell sees them.
define _clew_words
  _clew_save
  pipe echo | cat >%FOLDER%/words
  _clew_restore
end
define _clew_word
  _clew_save
  pipe -d //clew// echo $arg0\n //clew// cat >>%FOLDER%/words
  _clew_restore
end

define clew thunks
  if $argc > 2
    echo error: usage: clew thunks [--json] [MODULE]\n
  else
    _clew_words
    if $argc
      _clew_word $arg0
    end
    if $argc > 1
      _clew_word $arg1
    end
    _clew_work thunks 0 0
  end
end
document clew thunks
List the stubs that only pass a call on, and where each leads.
Usage: clew thunks [--json] [MODULE]
The default is the program.
end

define clew bt
  if $argc > 3
    echo error: usage: clew bt [all] [--scan] [--json]\n
  else
    _clew_words
    if $argc
      _clew_word $arg0
    end
    if $argc > 1
      _clew_word $arg1
    end
    if $argc > 2
      _clew_word $arg2
    end
    _clew_work bt 0 0
  end
end
document clew bt
Print the stack with how each frame was found, and why it ends.
Usage: clew bt [all] [--scan] [--json]
end

define clew step
  _clew_set $_clew_phase 1
  while $_clew_phase
    _clew_set $_clew_last_phase $_clew_phase
    _clew_set $_clew_phase 0
    eval "_clew_work callee 1 %llu", $_clew_last_phase
  end
end
document clew step
Run to the real callee of the next call, through any thunks. It needs no line information.
end

define clew psp
  if $argc == 1
    _clew_evaluate psp 0 $arg0
    _clew_look_anew 16
  else
    echo error: usage: clew psp ADDRESS, with no spaces in ADDRESS\n
  end
end
document clew psp
Give a Cortex-M's process stack pointer, where the stub has no such register.
Usage: clew psp ADDRESS
ADDRESS is a number or an expression. It holds until the target runs on.
end

define clew off
  _clew_work off 0 0
end
document clew off
Take Clew's plans and names out, so that GDB unwinds on its own.
end

define clew on
  _clew_work on 16 0
end
document clew on
Put Clew's plans and names back after "clew off", and give them to the libraries that wait for a stack.
end
