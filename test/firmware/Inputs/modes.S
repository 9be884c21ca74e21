// Exceptions on Cortex-A. The handler of aborts stays in its own mode. That of undefined
// instructions moves to the interrupted one, as most RTOSes' do.
        .syntax unified
        .macro  function name, state=arm
        .\state
        .balign 4
        .type   \name, %function
\name:
        .endm
        .macro  end name
        .size   \name, . - \name
        .endm

        .globl  start
        .arm
start:  b       reset
        b       undefined
        b       .
        b       .
        b       abort

function reset
        ldr     r0, =start
        mcr     p15, 0, r0, c12, c0, 0
        cps     #0x17
        ldr     sp, =0x40110000
        cps     #0x1f
        ldr     sp, =0x40130000
        bl      outer
        b       .
        .ltorg
end reset

function outer
        push    {r4, lr}
        mov     r4, #0x77
        bl      bad_instruction
        bl      bad_instruction
        bl      bad_load
after_load:
        pop     {r4, pc}
end outer

// Its rule at the fault is not that of the instruction before.
function bad_instruction, thumb
        sub     sp, #16
        udf     #0
        add     sp, #16
        bx      lr
end bad_instruction

function bad_load
        mov     r0, #0xf0000000
        ldr     r0, [r0]
        bx      lr
end bad_load

function undefined
        srsdb   sp!, #0x1f
        cps     #0x1f
        push    {r0-r4, r12, lr}
        and     r4, sp, #4
        sub     sp, sp, r4
        bl      report
        add     sp, sp, r4
        pop     {r0-r4, r12, lr}
        rfeia   sp!
end undefined

#ifndef ABORT_IN_C
function abort
        sub     lr, lr, #8
        push    {r0-r3, r12, lr}
        bl      report
        ldm     sp!, {r0-r3, r12, pc}^
end abort
#endif

        .globl  report
function report
        bx      lr
end report
