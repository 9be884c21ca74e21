# The commands of one GDB session. The helper fills in the names in capitals, and adds the hooks.
#
# They must leave GDB as the user had it. So they run in the language of the user's frame, and keep
# to what all languages can say. They put back what `pipe` overwrites. A failed program leaves its
# input to the helper, because GDB would die of a broken pipe.

# In Ada and Pascal, `=` compares.
set $_clew_zero = 0
define _clew_set
  if $_clew_zero = 0
    set variable $arg0 := $arg1
  else
    set variable $arg0 = $arg1
  end
end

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
  _clew_try _clew_forget frames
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
  pipe $arg0 $arg1 | %HELPER% $arg2 %FOLDER% || { cat >/dev/null; false; }
  _clew_restore
end

define _clew_list_modules
  _clew_set $_clew_has_run 1
  maint info sections -all-objects .none
end

set $_clew_is_idle = 0
define _clew_wake
  if $_clew_is_idle
    _clew_set $_clew_is_idle 0
  end
end

# _clew_work REQUEST FRAMES NUMBER runs the worker's script, if GDB can read one; see descriptors.h.
set $_clew_has_run = 0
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
    pipe $arg3 $arg1 | %WORKER% %FOLDER% $arg0 $arg1 $arg2 || %HELPER% drain %FOLDER% $?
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
set $_clew_is_unseen = 1
define _clew_check
  if $_clew_is_unseen
    _clew_set $_clew_status 1
  else
    _clew_tell _clew_glance $arg0 glance
  end
end

define _clew_write_stack
  frame apply $arg0 -s -q append binary value %FOLDER%/stack $pc
end

# The answer has the number of its question, since an earlier one may have been interrupted.
set $_clew_asked = 0
set $_clew_answered = 0
define _clew_answer
  _clew_set $_clew_status $arg0
  _clew_set $_clew_answered $arg1
end

define _clew_ask_resident
  _clew_set $_clew_asked $_clew_asked+1
  dump binary value %FOLDER%/ask $_clew_asked*2+$_clew_behind
  if %MAY_CROWD% * $_thread
    _clew_set $_clew_status 1
    _clew_try _clew_await answer
  else
    _clew_await
  end
end
define _clew_await
  while $_clew_answered < $_clew_asked
    dump binary value %FOLDER%/wait $_clew_zero
    if %MAY_CROWD%
      append binary value %FOLDER%/gate $_clew_zero
    end
    source %FOLDER%/answer
  end
end

# The resident answers for this inferior alone.
set $_clew_inferior = 0
define _clew_doubt
  _clew_set $_clew_inferior 0
end

define _clew_look
  _clew_wake
  if $_inferior - $_clew_inferior
    _clew_check $arg0
  else
    _clew_try _clew_write_stack $arg0
    _clew_ask_resident
  end
  if $_clew_behind
    _clew_set $_clew_behind 0
  end
  if $_clew_status
    _clew_work look $arg0 0
  end
end

# `thread apply all bt` goes down through the threads. Once that shows, one question covers the rest:
# those below $_clew_trusted need no look.
set $_clew_trusted = 0
set $_clew_previous = 0
set $_clew_descents = 0
define _clew_backtrace
  if $_gthread < $_clew_trusted
    _clew_set $_clew_trusted $_gthread
    if $_inferior - $_clew_inferior
      _clew_look 256
    end
  else
    _clew_look 256
    if $_gthread < $_clew_previous
      _clew_descend
    else
      _clew_set $_clew_descents 0
    end
    _clew_set $_clew_previous $_gthread
  end
end
define _clew_descend
  _clew_set $_clew_descents $_clew_descents+1
  if $_clew_descents - 3
  else
    if $_inferior - $_clew_inferior
    else
      _clew_save
      pipe _clew_list_stacks | cat >>%FOLDER%/stack
      _clew_restore
      _clew_ask_resident
      _clew_set $_clew_trusted $_gthread*(1-$_clew_status)
    end
  end
end
# For so many frames, one pipe is quicker than opening a file for each.
define _clew_list_stacks
  eval "thread apply %d.* -s -q _clew_list_stack", $_inferior
end
define _clew_list_stack
  frame apply 256 -s -q printf "0x%lx\n", $pc
  echo \n//clew//\n
end

# Moving through a stack does not change it.
set $_clew_seen_thread = 0
define _clew_look_at_thread
  if $_gthread - $_clew_seen_thread
    _clew_look 256
    _clew_set $_clew_seen_thread $_gthread
  end
end

# A script may set thousands of breakpoints, and only the first can find a program unseen.
set $_clew_is_new = 1
define _clew_look_once
  if $_thread
  else
    if $_clew_is_new
      _clew_set $_clew_is_new 0
      _clew_look 16
    end
  end
  _clew_look_for_names
end

# GDB would resolve breakpoints in companions that are where the last process had its modules.
set $_clew_is_untidy = 1
define _clew_leave
  _clew_set $_clew_is_unseen 1
  _clew_set $_clew_is_put_off 0
  _clew_set $_clew_seen_thread 0
  if $_clew_is_untidy
    _clew_work leave 0 0
  end
end

define _clew_start
  _clew_look_once
  _clew_leave
end

# GDB runs a breakpoint's pending commands after each line that it sources, even in `hook-stop`.
define _clew_why
  info program
  save breakpoints %FOLDER%/saved
end
define _clew_hazards
  if %MAY_CROWD%
    _clew_list_modules
  end
  _clew_try _clew_why stop
end

define _clew_wait_in
  _clew_set $_clew_status 0
  if $_clew_has_marks
  else
    _clew_set $_clew_low $arg0
    _clew_set $_clew_high $arg1
    _clew_set $_clew_is_idle 1
  end
end

# The worker defines this anew. It waits if $_clew_value is in code with tables.
define _clew_wait_if_ordinary
end

# A breakpoint whose commands continue may be hit thousands of times, and is tried once.
set $_clew_put_off_at = 0
set $_clew_put_off_before = 0
define _clew_wait_if_possible
  _clew_set $_clew_value $pc
  if $_clew_is_stepping < $_clew_has_marks
  else
    _clew_wait_if_ordinary
  end
  if $_clew_is_put_off
    _clew_wait_at $_clew_put_off_at
    _clew_wait_at $_clew_put_off_before
  end
end
define _clew_wait_at
  if $_clew_value < $arg0
  else
    if $arg0 < $_clew_value
    else
      _clew_wait_in $arg0 $arg0
    end
  end
end

# $_clew_is_idle: the last stop had nothing to do, and nothing has been done since. One from
# $_clew_low to $_clew_high is then the same. Each variable takes GDB 5 microseconds to look up.
define _clew_stop
  if $_clew_is_idle * $_thread
    if $pc < $_clew_low
      _clew_stop_anew
    else
      if $_clew_high < $pc
        _clew_stop_anew
      end
    end
  else
    _clew_stop_anew
  end
end

define _clew_stop_anew
  _clew_wake
  _clew_set $_clew_behind 1
  _clew_set $_clew_seen_thread 0
  _clew_set $_clew_trusted 0
  _clew_set $_clew_status 1
  if $_thread
    if %MAY_WAIT%
      _clew_try _clew_wait_if_possible stop
    end
  else
    _clew_doubt
  end
  _clew_set $_clew_is_stepping 0
  if $_clew_status
    _clew_look_at_stop
  end
end

# Such a stop pays for unwinding these frames, so they are few. The worker fails to put work off.
define _clew_look_at_stop
  _clew_set $_clew_psp 0
  _clew_set $_clew_place $_clew_value
  _clew_check 16
  if $_clew_status
    _clew_tell _clew_hazards all pending
    _clew_wake
    _clew_send stop 16 0 _clew_report
    if $_clew_status
      _clew_set $_clew_is_put_off 1
      _clew_set $_clew_put_off_before $_clew_put_off_at
      _clew_set $_clew_put_off_at $_clew_place
    else
      _clew_set $_clew_behind 0
      source %FOLDER%/script
    end
  else
    _clew_set $_clew_behind 0
  end
end

# $_clew_behind: nothing has looked since the last stop. $_clew_is_put_off: there is work to do.
set $_clew_psp = 0
set $_clew_value = 0
set $_clew_behind = 0
set $_clew_is_put_off = 0
define _clew_catch_up
  if $_clew_is_put_off
    _clew_set $_clew_is_put_off 0
    _clew_work follow 16 0
  else
    _clew_look_if_behind
  end
end
define _clew_look_if_behind
  if $_clew_behind
    _clew_look 16
  end
end

# The worker clears this while a step would need nothing more of it.
set $_clew_has_stubs = 1
# Its marks on the stubs stay while the user goes on by lines, and asks for no names.
set $_clew_has_marks = 0
set $_clew_is_stepping = 0
define _clew_next
  _clew_catch_up
  _clew_set $_clew_is_stepping 1
end
define _clew_look_for_names
  if $_clew_has_marks
    _clew_look_anew 16
  else
    _clew_look_if_behind
  end
end
define _clew_step
  _clew_next
  if $_clew_has_stubs
    if $_thread
      _clew_mark_stubs
    end
  end
end
define _clew_nothing
end
# If the resident answers for this inferior, the last report may still hold.
define _clew_mark_stubs
  _clew_wake
  _clew_set $_clew_status $_inferior-$_clew_inferior
  _clew_send step 0 0 _clew_nothing
  if $_clew_status
    _clew_work step 0 0
  else
    source %FOLDER%/script
  end
end

define _clew_display
  _clew_look_once
  _clew_catch_up
end

define _clew_look_anew
  _clew_doubt
  _clew_look $arg0
end

# A large program is analysed in the background, until a command needs its names or its frames.
define _clew_open
  _clew_doubt
  _clew_work open 16 0
end

set $_clew_is_defining = 0
define _clew_hook
  if $_clew_is_defining
    _clew_set $_clew_is_defining 0
  else
    _clew_tell show user hook
    _clew_obey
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
