# What the hooks of GDB's commands run. helper/hooks.cpp lists them.

# `thread apply all bt` goes down through the threads. Once that shows, one question covers the rest:
# those below $_clew_trusted need no look.
set $_clew_trusted %ASSIGN% 0
set $_clew_previous %ASSIGN% 0
set $_clew_descents %ASSIGN% 0
define _clew_backtrace
  if $_gthread < $_clew_trusted
    _clew_set $_clew_trusted $_gthread
    if $_inferior - $_clew_inferior
      _clew_look 256
    end
  else
    _clew_look 256
    if $_gthread - $_clew_previous
      if $_gthread < $_clew_previous
        _clew_descend
      else
        _clew_set $_clew_descents 0
      end
      _clew_set $_clew_previous $_gthread
    end
  end
end
define _clew_descend
  _clew_set $_clew_descents $_clew_descents+1
  if $_clew_descents - 3
  else
    if $_inferior - $_clew_inferior
    else
      _clew_save
      pipe _clew_unlimited _clew_list_stacks | cat >>%FOLDER%/stack
      _clew_restore
      _clew_set $_clew_status 1
      _clew_try _clew_ask now
      _clew_set $_clew_trusted $_gthread*(1-$_clew_status)
    end
  end
end
# For so many frames, one pipe is quicker than opening a file for each.
# GDB looks for `$pc` only after all of a CPU's own registers, of which x86-64 has hundreds.
define _clew_list_stacks
  if $_isvoid($rip)
    eval "thread apply %d.* -s -q _clew_list_stack $pc", $_inferior
  else
    eval "thread apply %d.* -s -q _clew_list_stack $rip", $_inferior
  end
end
define _clew_list_stack
  frame apply 256 -s -q printf "0x%lx\n", $arg0
  echo \n//clew//\n
end

# Moving through a stack does not change it.
set $_clew_seen_thread %ASSIGN% 0
define _clew_look_at_thread
  if $_gthread - $_clew_seen_thread
    _clew_look 256
    _clew_set $_clew_seen_thread $_gthread
  end
end

# A script may set thousands of breakpoints, and only the first can find a program unseen.
set $_clew_is_new %ASSIGN% 1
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
set $_clew_is_untidy %ASSIGN% 1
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

# The worker clears this while a step would need nothing more of it.
set $_clew_has_stubs %ASSIGN% 1
# Its marks on the stubs stay while the user goes on by lines, and asks for no names.
set $_clew_has_marks %ASSIGN% 0
set $_clew_is_stepping %ASSIGN% 0
define _clew_next
  _clew_catch_up
  _clew_keep_marks
end
define _clew_keep_marks
  if $_clew_has_marks
    _clew_set $_clew_is_stepping 1
  end
end
define _clew_look_for_names
  if $_clew_has_marks
    _clew_look_anew 16
  else
    _clew_look_if_behind
  end
end
define _clew_step
  _clew_catch_up
  if $_clew_has_stubs * $_thread
    _clew_mark_stubs
  end
  _clew_keep_marks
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

set $_clew_is_defining %ASSIGN% 0
define _clew_hook
  if $_clew_is_defining
    _clew_set $_clew_is_defining 0
  else
    _clew_tell show user hook
    _clew_obey
  end
end
