# From every instruction until `third` returns, the stack must lead to its return address.
break *third
continue
set $home = $ra
set $steps = 0
while $pc != $home
  set $found = 0
  frame apply all -s -q set $found = $found || $pc == $home
  if !$found
    echo wrong\n
    bt
  end
  set $steps = $steps + 1
  stepi
  frame 0
end
printf "steps: %d\n", $steps
kill
