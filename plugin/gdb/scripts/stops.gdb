# What `hook-stop` runs, and the work that it puts off.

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

# _clew_wait_in LOW HIGH KEEPS lets the work of this stop wait. It keeps the range if nothing has
# looked since the stop before, as more such stops are then likely.
define _clew_wait_in
  _clew_set $_clew_behind 1
  if $arg2
    _clew_set $_clew_low $arg0
    _clew_set $_clew_high $arg1
    _clew_set $_clew_is_idle 1-$_clew_has_marks
  end
end

# The worker defines this anew. It waits if $_clew_value is in code with tables.
define _clew_wait_if_ordinary
end

# A breakpoint whose commands continue may be hit thousands of times, and is tried once.
set $_clew_put_off_at %ASSIGN% 0
set $_clew_put_off_before %ASSIGN% 0
define _clew_wait_if_possible
  _clew_set $_clew_value $pc
  if $_clew_has_marks
    if $_clew_is_stepping
      _clew_set $_clew_is_stepping 0
      _clew_wait_if_ordinary 0
    end
  else
    _clew_wait_if_ordinary $arg0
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
      _clew_wait_in $arg0 $arg0 1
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

# With 200 libraries, each line here takes GDB 15 microseconds.
define _clew_stop_anew
  if $_clew_behind + $_clew_is_idle + $_clew_seen_thread + $_clew_trusted
    _clew_wake
    _clew_set $_clew_behind 0
    _clew_set $_clew_seen_thread 0
    _clew_set $_clew_trusted 0
    _clew_consider_stop 1
  else
    _clew_consider_stop 0
  end
end
define _clew_consider_stop
  if %MAY_WAIT%
    _clew_try _clew_wait_if_possible $arg0
  end
  if $_clew_behind
  else
    _clew_look_at_stop
  end
end

# Such a stop pays for unwinding these frames, so they are few. The worker fails to put work off.
define _clew_look_at_stop
  if $_thread
  else
    _clew_doubt
  end
  _clew_set $_clew_behind 1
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
set $_clew_psp %ASSIGN% 0
set $_clew_value %ASSIGN% 0
set $_clew_behind %ASSIGN% 0
set $_clew_is_put_off %ASSIGN% 0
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
