# The commands of one GDB session. The helper fills in its private folder and the two programs.
#
# These run in the language of the user's frame, so they keep to what all languages can say. A
# failed program leaves its input to `cat`, because GDB would die of a broken pipe.

# Runs a command if there is a thread. This is GDB's one way to go on after an error.
define _clew_try
  if $_thread
    eval "thread apply %d -s -q $arg0 $arg1", $_thread
  end
end

define _clew_forget
  maint flush register-cache
end

define _clew_frames
  frame apply $arg0 -s -q _clew_pc
end

# Unlike `frame apply`, this does not unwind past the frame.
define _clew_at
  select-frame level $arg0
  output/x $arg1
  echo \n
end

define _clew_pc
  output/x $pc
  echo \n
end

define _clew_glance
  info inferiors
  info files
  echo \n//clew//\n
  if $arg0
    if $_thread
      echo frames\n
      _clew_try _clew_frames $arg0
    end
  end
  echo \n//clew//\n
end

# GDB gives an error in unwinding only once, unless it is made to forget its frames.
define _clew_report
  _clew_try _clew_forget frames
  _clew_glance $arg0
  maint info sections -all-objects .none
  echo \n//clew//\n
  info sharedlibrary
  echo \n//clew//\n
  output $_thread
  echo \n//clew//\n
  _clew_try info program
  info breakpoints
end

# _clew_ask REQUEST FRAMES NUMBER has the worker write its script.
define _clew_ask
  pipe _clew_report $arg1 | %WORKER% %FOLDER% $arg0 $arg1 $arg2 || { cat >/dev/null; false; }
end

define _clew_work
  _clew_ask $arg0 $arg1 $arg2
  if $_shell_exitcode
  else
    source %FOLDER%/script
  end
end

define _clew_check
  pipe _clew_glance $arg0 | %HELPER% glance %FOLDER% || { cat >/dev/null; false; }
end

define _clew_look
  _clew_check $arg0
  if $_shell_exitcode
    pipe _clew_work look $arg0 0 | cat >/dev/null
  end
end

# A script may set thousands of breakpoints, and only the first can find a program unseen.
set $_clew_is_new = 1
define _clew_look_once
  if $_thread
  else
    if $_clew_is_new
      with language c -- set $_clew_is_new = 0
      _clew_look 16
    end
  end
end

# GDB would resolve breakpoints in companions that are where the last process had its modules.
define _clew_leave
  pipe _clew_work leave 0 0 | cat >/dev/null
end

define _clew_start
  _clew_look_once
  _clew_leave
end

# Every stop pays for unwinding these frames, so they are few. The worker fails to put work off.
define _clew_stop
  if $_clew_psp
    pipe with language c -- set $_clew_psp = 0 | cat >/dev/null
  end
  _clew_check 16
  if $_shell_exitcode
    _clew_ask stop 16 0
    if $_shell_exitcode
      with language c -- set $_clew_behind = 1
    else
      pipe source %FOLDER%/script | cat >/dev/null
    end
  end
end

set $_clew_psp = 0
set $_clew_behind = 0
define _clew_catch_up
  if $_clew_behind
    with language c -- set $_clew_behind = 0
    pipe _clew_work follow 16 0 | cat >/dev/null
  end
end

define _clew_hook
  pipe show user | %HELPER% hook %FOLDER% || { cat >/dev/null; false; }
  if $_shell_exitcode
  else
    source %FOLDER%/script
  end
end

define-prefix clew
define clew
  help clew
end
document clew
Commands for Clew, which proves missing unwind plans from machine code.
end

define clew status
  pipe _clew_work follow 256 0 | cat >/dev/null
  _clew_work status 0 0
end
document clew status
Show where each module's unwind plans come from, and how much of its code they cover.
end

define _clew_explain
  with language c -- eval "_clew_work explain 256 %llu", (unsigned long long) ($arg0)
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
Usage: clew explain [ADDRESS]
ADDRESS is a number, a function or an expression; the default is the selected frame.
end

# The user's words reach the worker in a file, so that no shell sees them.
define clew thunks
  if $argc > 2
    echo error: usage: clew thunks [--json] [MODULE]\n
  else
    pipe echo | cat >%FOLDER%/words
    if $argc
      pipe -d //clew// echo $arg0\n //clew// cat >>%FOLDER%/words
    end
    if $argc > 1
      pipe -d //clew// echo $arg1\n //clew// cat >>%FOLDER%/words
    end
    _clew_work thunks 0 0
  end
end
document clew thunks
List the stubs that only pass a call on, and where each leads.
Usage: clew thunks [--json] [MODULE]
The default is the program.
end

define clew psp
  if $argc == 1
    with language c -- eval "_clew_work psp 0 %llu", (unsigned long long) ($arg0)
    _clew_look 16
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
Put Clew's plans and names back after "clew off".
end

_clew_hook
_clew_look 16
