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

define _clew_frames
  frame apply $arg0 -s -q _clew_pc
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
    _clew_try _clew_frames $arg0
  end
  echo \n//clew//\n
end

define _clew_report
  _clew_glance $arg0
  maint info sections -all-objects .none
  echo \n//clew//\n
  _clew_try info auxv
end

# _clew_work REQUEST FRAMES NUMBER
define _clew_work
  pipe _clew_report $arg1 | %WORKER% %FOLDER% $arg0 $arg1 $arg2 || { cat >/dev/null; false; }
  if $_shell_exitcode
  else
    source %FOLDER%/script
  end
end

define _clew_look
  pipe _clew_glance $arg0 | %HELPER% glance %FOLDER% || { cat >/dev/null; false; }
  if $_shell_exitcode
    _clew_work follow $arg0 0
  end
end

define _clew_hook
  pipe show user | %HELPER% hook %FOLDER% || { cat >/dev/null; false; }
  if $_shell_exitcode
  else
    with confirm off -- source %FOLDER%/script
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
  _clew_look 256
  _clew_work status 0 0
end
document clew status
Show where each module's unwind plans come from, and how much of its code they cover.
end

define clew explain
  _clew_look 256
  if $argc
    if $argc > 3
      echo error: write the expression with fewer spaces\n
    else
      if $argc > 2
        eval "_clew_work explain 0 %llu", ($arg0 $arg1 $arg2)
      else
        if $argc > 1
          eval "_clew_work explain 0 %llu", ($arg0 $arg1)
        else
          with language c -- eval "_clew_work explain 0 %llu", (unsigned long long) ($arg0)
        end
      end
    end
  else
    if $_thread
      eval "_clew_work explain-frame 1 %llu", $pc
    else
      echo error: there is no stopped process, so give an address\n
    end
  end
end
document clew explain
Show the unwind rule at an address and the instructions it follows from, or why there is none.
Usage: clew explain [ADDRESS]
ADDRESS is a number, a function or an expression; the default is the selected frame.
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
