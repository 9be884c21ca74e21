# How GDB reports to the helper, the worker and the resident, and obeys them.
#
# The build joins the files of this folder. The helper fills in the names in capitals, and adds the
# hooks. The commands must leave GDB as the user had it. So they run in the language of the user's
# frame, and keep to what all languages can say. They put back what `pipe` overwrites. A failed
# program leaves its input to the helper, because GDB would die of a broken pipe.

# In Ada and Pascal, `=` compares.
set $_clew_zero %ASSIGN% 0
define _clew_set
  if $_clew_zero = 0
    set $arg0 := $arg1
  else
    set $arg0 = $arg1
  end
end
_clew_set $_shell_exitcode %EXIT_CODE%
_clew_set $_shell_exitsignal %EXIT_SIGNAL%

# These two go round each `pipe`. The second leaves its exit code in $_clew_status.
define _clew_save
  _clew_set $_clew_user_code $_shell_exitcode
  _clew_set $_clew_user_signal $_shell_exitsignal
end
define _clew_restore
  _clew_set $_clew_status $_shell_exitcode
  _clew_set $_shell_exitcode $_clew_user_code
  _clew_set $_shell_exitsignal $_clew_user_signal
end

# Printing a register that a frame has saved would move the address of a bare `x`.
define _clew_output
  _clew_set $_clew_value $arg0
  output/x $_clew_value
  echo \n
end

define _clew_labelled
  echo $arg0=
  _clew_output $arg1
end

# GDB 13 dies of looking at threads or inferiors while the selected frame is past the limit.
alias _clew_unlimited = with backtrace limit 0 --

# Runs a command if there is a thread. This is GDB's one way to go on after an error.
define _clew_try
  if $_thread
    eval "_clew_unlimited thread apply %d -s -q $arg0 $arg1", $_thread
  end
end

# Without the registers of a process that was killed, every command would fail, `run` too. Only
# memory tells of that, at an address that a crash may have spoilt.
define _clew_forget
  dump binary memory /dev/null $arg0 $arg0+1
  maint flush register-cache
end

define _clew_frames
  frame apply $arg0 -s -q _clew_output $pc
end

# Unlike `frame apply`, this does not unwind past the frame.
define _clew_at
  select-frame level $arg0
  _clew_output $arg1
end

define _clew_list_files
  info files
  _clew_set $_clew_is_listed 1
end

# Into a pipe, GDB makes system calls for each word. `thread apply` gathers its output first, but
# does nothing if the thread has ended.
define _clew_glance
  info inferiors
  _clew_set $_clew_is_listed 0
  _clew_try _clew_list_files all
  if $_clew_is_listed
  else
    info files
  end
  echo \n//clew//\n
  if $arg0
    if $_thread
      echo frames\n
      _clew_try _clew_frames $arg0
    end
  end
  echo \n//clew//\n
end

define _clew_name_thread
  printf "%d", $_thread
end

# GDB gives an error in unwinding only once, unless it is made to forget its frames. With no
# live thread, `info sharedlibrary` would make it forget a running process's libraries.
define _clew_report
  _clew_try _clew_forget $sp
  _clew_try _clew_forget $pc
  _clew_glance $arg0
  maint info sections -all-objects .none
  echo \n//clew//\n
  _clew_try info sharedlibrary
  echo \n//clew//\n
  _clew_try _clew_name_thread now
  echo \n//clew//\n
  info display
  echo \n//clew//\n
  _clew_try info program
  source %FOLDER%/breakpoints
end

# _clew_tell COMMAND ARGUMENT REQUEST gives the helper the command's output.
define _clew_tell
  _clew_save
  pipe _clew_unlimited $arg0 $arg1 | %HELPER% $arg2 %FOLDER% || { cat >/dev/null; false; }
  _clew_restore
end

define _clew_list_modules
  _clew_set $_clew_has_run 1
  maint info sections -all-objects .none
end

set $_clew_is_idle %ASSIGN% 0
define _clew_wake
  if $_clew_is_idle
    _clew_set $_clew_is_idle 0
  end
end

# _clew_work REQUEST FRAMES NUMBER runs the worker's script, if GDB can read one; see descriptors.h.
set $_clew_has_run %ASSIGN% 0
define _clew_work
  _clew_wake
  _clew_set $_clew_status 0
  if %MAY_CROWD% * ($_thread + $_clew_has_run)
    _clew_tell _clew_list_modules all room
  end
  _clew_send $arg0 $arg1 $arg2 _clew_report
  _clew_obey
end
define _clew_send
  if $_clew_status
  else
    _clew_save
    pipe _clew_unlimited $arg3 $arg1 | %WORKER% %FOLDER% $arg0 $arg1 $arg2 || %HELPER% drain %FOLDER% $?
    _clew_restore
  end
end
define _clew_obey
  if $_clew_status
  else
    source %FOLDER%/script
  end
end

# The worker clears this once it has seen the modules.
set $_clew_is_unseen %ASSIGN% 1
define _clew_check
  if $_clew_is_unseen
    _clew_set $_clew_status 1
  else
    _clew_tell _clew_glance $arg0 glance
  end
end

# Any of these may fail, and then there is work to do; see worker/resident.h.
define _clew_ask_about
  frame apply $arg0 -s -q append binary value %FOLDER%/stack $pc
  _clew_ask now
end
set $_clew_asked %ASSIGN% 0
define _clew_ask
  _clew_set $_clew_asked $_clew_asked+1
  dump binary value %FOLDER%/ask $_clew_asked*2+$_clew_behind
  eval "_clew_await %d", $_clew_asked
end
define _clew_await
  dump binary value %FOLDER%/wait-$arg0 0
  dump binary value %FOLDER%/fine-$arg0/null 0
  _clew_set $_clew_status 0
end

# The resident answers for this inferior alone.
set $_clew_inferior %ASSIGN% 0
define _clew_doubt
  _clew_set $_clew_inferior 0
end

define _clew_look
  _clew_wake
  if $_inferior - $_clew_inferior
    _clew_check $arg0
  else
    _clew_set $_clew_status 1
    _clew_try _clew_ask_about $arg0
  end
  if $_clew_behind
    _clew_set $_clew_behind 0
  end
  if $_clew_status
    _clew_work look $arg0 0
  end
end
