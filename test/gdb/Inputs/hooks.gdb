set $stops = 0
define hook-stop
  printf "stop %d", ++$stops
  if $stops == 1
    echo , the first
  end
  echo \n
  frame apply level 2 echo
end

define hook-run
  echo starting\n
end
