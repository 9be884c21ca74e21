# What MSVC emits on i386 and clang does not. Each function calls the next, and the last one the callback.
# Only this file's own linker map names anything here.
	.intel_syntax noprefix
	.macro function name
	.p2align 4, 0xcc
	.globl _\name
_\name:
	.endm

	.macro pushAddress name
	.byte 0x68
	.long \name
	.endm

	.data
cookie:	.long 0x5eed1234
callback:	.long 0
poppers:	.long _popsEight, _popsNothing, _popsTwelve

	.text
# A hot-patchable prologue, and __SEH_prolog4's frame with a __finally block and a handler.
	.fill 5, 1, 0x90
function throughHabits
	mov edi, edi
	push ebp
	mov ebp, esp
	mov eax, [ebp + 8]
	mov [callback], eax
	push [ebp + 12]
	call _withSeh
	pop ebp
	ret

function withSeh
	push 0x14
	pushAddress cookie
	call _sehProlog
	xor esi, esi
	mov edi, [ebp + 8]
	push edi
	call _withEh
	.globl _afterSehCall
_afterSehCall:
	call Lfinally
Lleave:
	call _sehEpilog
	ret 4
Lfinally:
	inc esi
	ret
	.globl _exceptBlock
_exceptBlock:
	mov esp, [ebp - 0x18]
	xor eax, eax
	jmp Lleave

function withEh
	push 0x24
	mov eax, offset _popsNothing
	call _ehProlog
	mov ebx, [ebp + 8]
	mov ecx, ebx
	call _withLargeFrame
	call _ehEpilogChecked
	ret 4

# No frame pointer, a frame of two pages, and a cookie.
function withLargeFrame
	mov eax, 0x2010
	call _probe
	mov eax, [cookie]
	xor eax, esp
	mov [esp + 0x200c], eax
	push ebp
	mov ebp, ecx
	push ebp
	call _withAlloca
	pop ebp
	mov ecx, [esp + 0x200c]
	xor ecx, esp
	call _checkCookie
	add esp, 0x2010
	ret

function withAlloca
	push ebp
	mov ebp, esp
	push esi
	mov eax, 0x33
	call _probeAligned
	mov esi, [ebp + 8]
	push esi
	call _withSwitch
	lea esp, [ebp - 4]
	pop esi
	pop ebp
	ret 4

# Both tables of a sparse switch follow the function.
function withSwitch
	push ebp
	mov ebp, [esp + 8]
	mov eax, ebp
	and eax, 1
	add eax, 4
	cmp eax, 5
	ja Lnone
	movzx eax, byte ptr [eax + Lindices]
	jmp [4 * eax + Lcases]
Lchosen:
	push ebp
	call _withUnknownCallees
	add esp, 4
Lnone:
	pop ebp
	ret 4
Lother:
	xor eax, eax
	pop ebp
	ret 4
	lea ecx, [ecx]
Lcases:	.long Lother, Lnone, Lchosen
	.globl _indices
_indices:
Lindices:	.byte 0, 1, 0, 1, 2, 2

# Indirect calls that pop, between others whose arguments are popped late and together.
function withUnknownCallees
	push ecx
	push ebp
	push esi
	mov ebp, [esp + 16]
	mov esi, 2
Lagain:
	push 1
	push 2
	call [poppers]
	dec esi
	jnz Lagain
	push 3
	call [poppers + 4]
	push ebp
	call [callback]
	add esp, 8
	sub esp, 8
	fldz
	fstp qword ptr [esp]
	push eax
	call [poppers + 8]
	pop esi
	pop ebp
	pop ecx
	ret

function popsEight
	ret 8
function popsNothing
	ret
function popsTwelve
	ret 12

# Takes the size of the locals and a table from the stack, and leaves a whole frame in their place.
function sehProlog
	pushAddress _popsNothing
	push dword ptr fs:[0]
	mov eax, [esp + 16]
	mov [esp + 16], ebp
	lea ebp, [esp + 16]
	sub esp, eax
	push ebx
	push esi
	push edi
	mov eax, [cookie]
	xor eax, ebp
	push eax
	mov [ebp - 0x18], esp
	push [ebp - 8]
	mov eax, [ebp - 4]
	mov [ebp - 8], eax
	mov dword ptr [ebp - 4], -2
	.byte 0xf2, 0xc3 # bnd ret

function sehEpilog
	pop ecx
	pop edi
	pop edi
	pop esi
	pop ebx
	leave
	push ecx
	ret

function ehProlog
	push eax
	push dword ptr fs:[0]
	lea eax, [esp + 12]
	sub esp, [eax]
	push ebx
	push esi
	push edi
	mov [eax], ebp
	mov ebp, eax
	mov eax, [cookie]
	xor eax, ebp
	push eax
	mov [ebp - 16], eax
	push [ebp - 4]
	or dword ptr [ebp - 4], -1
	ret

function ehEpilogChecked
	mov ecx, [ebp - 16]
	xor ecx, ebp
	call _checkCookie
	jmp _sehEpilog

function checkCookie
	cmp ecx, [cookie]
	jne 1f
	rep ret
1:	push 2
	pop ecx
	int 0x29

function probeAligned
	push ecx
	lea ecx, [esp + 8]
	sub ecx, eax
	and ecx, 15
	add eax, ecx
	pop ecx
	jmp _probe

# Lowers its caller's stack pointer by eax, a page at a time.
function probe
	push ecx
	lea ecx, [esp + 4]
	sub ecx, eax
	mov eax, esp
1:	and eax, -0x1000
	cmp ecx, eax
	jb 2f
	mov eax, ecx
	pop ecx
	xchg esp, eax
	mov eax, [eax]
	mov [esp], eax
	ret
2:	sub eax, 0x1000
	test [eax], eax
	jmp 1b
