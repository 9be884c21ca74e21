break middle
commands
  backtrace
  echo ran\n
  continue
end
run
